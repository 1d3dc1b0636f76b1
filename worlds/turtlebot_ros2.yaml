description: A TurtleBot 4 in a 10 m room with a few obstacles. It waits for /cmd_vel.
tags: [indoor]

# The drive, lidar, IMU and camera come from the model's manifest; list one here to change its keys.
sim:
  world: empty_room
  view: {track: robot, distance: 4, azimuth: 20, elevation: -22}

components:
  - spawn_robot:
      model: turtlebot4
    name: robot
    components:
      - lidar: {range_stddev: 0.005}

  - spawn_model:
      model: box
      pose: {position: {x: 2.5, y: 0.6}, orientation: {yaw: 0.5}}
      motion: static
    name: box
  - spawn_model:
      model: barrel
      pose: {position: {x: 3.2, y: -1.1}}
      motion: static
    name: barrel
  - spawn_model:
      model: traffic_cone
      pose: {position: {x: 2, y: -0.9}}
      motion: static
    name: cone

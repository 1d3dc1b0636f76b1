description: A Husky with a 3D lidar circles in the warehouse, until it is given a command.
tags: [demo, indoor, warehouse]

sim:
  world: roqsim_scenes:warehouse
  view: {track: robot, distance: 3.2, azimuth: 175, elevation: -22}

components:
  - spawn_robot:
      model: husky_a200
      pose: {position: {x: 0.8, y: -1}}
    name: robot
    components:
      - diff_drive: {test_cmd: [0.5, 0.5]}
      - lidar_3d: {pos: [0, 0, 0.15], frame_id: velodyne}

description: A TurtleBot 4 and a TurtleBot3 in the warehouse, under the namespaces tb4 and tb3.
tags: [indoor, warehouse]

sim:
  world: roqsim_scenes:warehouse
  view: {lookat: [-3, 0, 0], distance: 14, azimuth: 110, elevation: -50}

# With several robots, each one's name is its namespace.
components:
  - spawn_robot:
      model: turtlebot4
    name: tb4
  - spawn_robot:
      model: turtlebot3_waffle
      pose: {position: {x: -6, y: 0.5}, orientation: {yaw: -0.5}}
    name: tb3

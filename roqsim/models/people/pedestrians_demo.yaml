description: Two people walk the warehouse's aisles around a TurtleBot 4 with a contact monitor.
tags: [demo, indoor, warehouse, people]

sim:
  world: roqsim_scenes:warehouse
  view: {lookat: [1, 0, 0.5], distance: 10, azimuth: 178, elevation: -20}

components:
  - spawn_robot:
      model: turtlebot4
    name: robot
    components:
      - contact_monitor: {}
  - pedestrian:
      waypoints: [[2.2, -1.5], [2.2, 1.5], [-4, 1.5], [-4, -1.2], [1, -1.2]]
    name: picker
  - pedestrian:
      waypoints: [[5, 1.5], [9, -1.5]]
      route: back_and_forth
      speed: 0.9
      pause: 2
    name: loader

description: A TurtleBot 4 faces a barrel 2.5 m away. The floor can be made slippery.

components:
  - spawn_robot:
      model: turtlebot4
    name: robot
    components:
      - contact_monitor: {}
  - spawn_model:
      model: barrel
      pose: {position: {x: 2.5, y: 0}}
      motion: static
    name: barrel
  - model_override:
      overrides:
        - {field: geom_friction, select: [floor, left_wheel, right_wheel], to: 0.01}
    name: oil

description: A TurtleBot 4 drives at a barrel. Switch on `slip` or `stall` and it never gets there.
tags: [demo, indoor, fault]

sim:
  view: {lookat: [1.5, 0, 0.2], distance: 4.5, azimuth: 110, elevation: -25}

components:
  - spawn_robot:
      model: turtlebot4
    name: robot
    components:
      - diff_drive: {test_cmd: [0.2, 0]}
      - contact_monitor: {}
  - spawn_model:
      model: barrel
      pose: {position: {x: 3, y: 0}}
      motion: static
    name: barrel

  - model_override:
      overrides:
        - {field: geom_friction, select: [floor, left_wheel, right_wheel], to: 0.001}
    name: slip
  - model_override:
      overrides:
        - {field: actuator_forcerange, select: [left_wheel_motor], to: 0}
    name: stall

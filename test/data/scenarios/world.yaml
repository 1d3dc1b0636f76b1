components:
  - spawn_robot: {model: turtlebot4, namespace: fleet/first}
    name: robot
    components:
      - contact_monitor: {}
  - spawn_model: {model: ball, present: false, pose: {position: {x: -3, y: 3, z: 2}}}
    name: late_ball
  - spawn_model: {model: box, pose: {position: {x: 0, y: 3}}}
    name: crate
  - model_override:
      overrides: [{field: geom_friction, select: [floor, left_wheel, right_wheel], to: 0.01}]
    name: ice
  - model_override:
      overrides: [{field: geom_friction, select: [left_wheel], to: 5}]
    name: overruled

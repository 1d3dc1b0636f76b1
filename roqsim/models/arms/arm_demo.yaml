description: A six-axis arm on a table, with a cube in reach. It waits for a JointTrajectory.
tags: [demo, indoor, manipulation]

sim:
  view: {lookat: [0, 0, 0.95], distance: 2.4, azimuth: 130, elevation: -20}

components:
  - spawn_model:
      model: industrial_table
      motion: static
    name: table
  - spawn_arm:
      model: arm6
      pose: {position: {x: -0.3, y: 0, z: 0.75}}
      actuators:
        control: position
        p: 4000
        d: 500
        each:
          wrist_1: {p: 1000, d: 100}
          wrist_2: {p: 1000, d: 100}
          wrist_3: {p: 1000, d: 100}
    name: arm
  - spawn_model:
      model: box
      scale: 0.1
      mass: 0.1
      pose: {position: {x: 0.15, y: 0, z: 0.75}}
    name: cube

description: A TurtleBot3 Waffle drives a circle among some props, until it is given a command.
extends: turtlebot4_demo.yaml
disable: [robot]

components:
  - spawn_robot:
      model: turtlebot3_waffle
    name: robot
    components:
      - diff_drive: {test_cmd: [0.2, 0.3]}

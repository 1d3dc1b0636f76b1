# A parameter file to copy and edit: pass your copy with --params-file. It shows the node's
# parameters with their defaults. A parameter that you pass wins over the world's own setting.
/**:
  ros__parameters:
    world: roqsim_ros_bridge:turtlebot_ros2
    pacing: realtime            # asap, or a factor such as 4.0; can be set while running
    seed: 0
    headless: true
    paused: false
    start_controllers: true     # false leaves ros2_control's controllers to a spawner

    lockstep: false             # wait for a command on cmd_vel in each control period
    lockstep_rate_hz: 20.0
    lockstep_start: connected   # or `command`: time runs until the first one
    lockstep_timeout: 10.0      # wall seconds without a command, after which time runs on

    namespace: ""               # put before every relative topic, except /clock
    frame_prefix: ""            # put before every frame id; "{entity}" is replaced
    clock_rate_hz: 100.0        # 0 is off
    publish_static_tf: true
    publish_link_frames: true   # false leaves the links to robot_state_publisher
    publish_world_frame: true   # `world` to `map`; false if another node gives `map` a parent
    publish_map: false          # the world as a latched `map`
    publish_map_to_odom: false  # the true transform, in place of AMCL
    publish_initial_pose: false # tell AMCL where a teleport or a reset has put a robot

    # ROS cannot write an empty list or an absent value, so these are shown by example.
    # set: ["components.robot.lidar.rays=720"]
    # override: [changes.yaml]
    # resource_dirs: [my_robots]
    # lockstep_robots: [robot]
    # tf_namespace: /
    # gz_bridge: my_bridge.yaml
    # rates: {scan: 5.0, odom: 30.0}

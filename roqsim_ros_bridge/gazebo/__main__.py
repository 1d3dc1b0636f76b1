import sys

from roqsim_ros_bridge.gazebo.command import main

sys.exit(main())

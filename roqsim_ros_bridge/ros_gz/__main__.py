import sys

from roqsim_ros_bridge.ros_gz.command import main

sys.exit(main())

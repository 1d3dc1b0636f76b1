"""The ROS 2 side of the roqsim robot simulator."""

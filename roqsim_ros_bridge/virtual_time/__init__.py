"""Running a user's ROS processes, the stack, on the simulation's clock."""

"""What Nav2 needs to drive the robots of a world. It imports neither Nav2 nor ROS."""

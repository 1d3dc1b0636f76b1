"""What takes the place of ros_gz in a launch file, and what the node does for it."""

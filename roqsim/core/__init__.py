"""The simulator proper. It imports no GL, socket or ROS, and reads no files."""

"""The components that stand for the controllers of ros2_control."""

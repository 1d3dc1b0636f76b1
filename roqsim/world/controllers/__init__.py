"""The controller manager of ros2_control: from its YAML files to components."""

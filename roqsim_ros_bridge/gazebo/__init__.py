"""What the node does for `create` and for the entries of ros_gz_bridge."""

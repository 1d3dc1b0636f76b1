"""The ROS node that wraps the TCP client."""

"""The rclpy context that both nodes run in: its thread, its DDS profile and its parameters."""

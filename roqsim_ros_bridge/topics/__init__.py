"""The topics that the node publishes and subscribes to."""

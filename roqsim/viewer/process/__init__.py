"""Connecting a session to a viewer that runs in another process."""

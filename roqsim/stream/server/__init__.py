"""Serving a session to one TCP client."""

"""Watching and controlling a server."""

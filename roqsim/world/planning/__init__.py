"""Turning the entries of a world into plans for entities and components."""

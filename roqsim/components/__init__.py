"""Drives, sensors and faults, one to a file."""

"""The files that the viewer writes."""

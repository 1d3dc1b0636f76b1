"""Rendering: images for camera sensors on a thread of their own, and stills and videos for people."""

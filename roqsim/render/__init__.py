"""Pictures: for camera sensors, off the stepping thread, and for people, as stills and videos."""

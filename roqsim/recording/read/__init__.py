"""Opening a recording and rebuilding its scenes."""

"""Where the viewer gets its scene from: a live run, a server or a recording."""

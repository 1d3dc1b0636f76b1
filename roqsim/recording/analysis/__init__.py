"""Numbers, summaries and health checks from a recording."""

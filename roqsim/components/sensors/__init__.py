"""Components that measure. Each module is one component, and has its name."""

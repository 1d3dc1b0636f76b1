"""Components that move an entity. Each module is one component, and has its name."""

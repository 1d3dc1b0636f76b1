"""Components that inject faults. Each module is one component, and has its name."""

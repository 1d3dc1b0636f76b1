"""Speed and memory, measured against bare MuJoCo in the same run. See docs/performance.md."""

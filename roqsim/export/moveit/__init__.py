"""The files that MoveIt needs to plan for a robot."""

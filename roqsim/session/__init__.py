"""Running a simulation: its command queue, its pace and what is attached to it."""

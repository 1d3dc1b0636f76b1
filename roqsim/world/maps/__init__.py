"""Occupancy grids: reading and writing Nav2's map files, and building a scene from one."""

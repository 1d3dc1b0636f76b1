"""Occupancy grids: Nav2's map files, and the scene that one stands for."""

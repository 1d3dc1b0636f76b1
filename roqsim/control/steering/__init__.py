"""Bases that steer their wheels: cars, tricycles and bicycles."""

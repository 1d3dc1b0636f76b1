"""A scenario over a grid of parameters, world overrides and seeds."""

"""Splitting a concave mesh into the convex pieces that MuJoCo can collide."""

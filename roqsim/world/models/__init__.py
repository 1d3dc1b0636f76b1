"""Loading a model from MJCF, URDF or SDF, and the edits that a spawn makes to it."""

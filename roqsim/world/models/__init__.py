"""Loading a model from MJCF or URDF, and the edits that a spawn makes to it."""

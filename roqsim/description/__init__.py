"""Robot files into MuJoCo models, in three stages: read, repair and build."""

"""A server's scene as a local MuJoCo model, on which cameras and lidars work."""

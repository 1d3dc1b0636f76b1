"""Lenses, rays and what is visible to them. Cameras, lidars and renderers share these."""

"""Turns keys, mouse gestures and the prompts of a server into actions on the viewer's state."""

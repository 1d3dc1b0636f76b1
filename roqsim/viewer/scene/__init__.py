"""What the viewer shows: the objects, their state, and the model and camera that draw them."""

"""What the user can do in the scene. Nothing here draws a panel."""

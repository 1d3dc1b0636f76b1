"""The desktop window and the browser tab."""

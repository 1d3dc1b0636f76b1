"""The sections of a world file, and the overrides that change them."""

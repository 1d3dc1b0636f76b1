"""Finding and reading the files that a world names."""

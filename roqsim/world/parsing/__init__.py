"""Reading YAML into typed configs, with errors that name the line."""

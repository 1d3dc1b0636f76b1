"""From files to plans: world YAML, overrides, models and their manifests."""

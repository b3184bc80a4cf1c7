"""Stack files: YAML in, models and the place of each value out."""

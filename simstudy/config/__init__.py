"""A study's config: its schema, its YAML, its scenarios and its published values."""

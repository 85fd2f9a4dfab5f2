"""From a config to calls: finding the functions, what they depend on, and their keys."""

"""The engine: config, plan, replicate, run. It knows no statistics."""

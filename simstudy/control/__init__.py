"""Which replications to ask the engine for."""

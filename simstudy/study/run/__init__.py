"""Compute the replications that are asked for, and check them."""

"""Functions in R, as ordinary callables. Only `session` and `values` import rpy2."""

"""What a study must know of each built-in without reading its source.

Attributes
----------
REVISIONS : dict of str to int
    Stands for a built-in's code in the keys of stored results. Raise it whenever the built-in can
    give another result for the same arguments and stream, even if the edit is in code that it
    calls. tests/catalog/test_revisions.py notices most such changes.
IMPORTS : dict of str to tuple of str
    The modules that a built-in imports only when called. Workers import them ahead, so that
    importing and compiling count against no timeout. A module that only a rare option needs is
    listed if it compiles kernels, and otherwise left out to keep start-up short.
"""

REVISIONS: dict[str, int] = {
    "ar1": 1,
    "bootstrap": 2,
    "clopper_pearson": 1,
    "iid": 1,
    "least_squares": 1,
    "linear_model": 1,
    "mean_t": 1,
    "mean_z": 1,
    "mm_asymptotic": 1,
    "mm_bootstrap": 1,
    "mm_frb": 1,
    "multivariate_normal": 1,
    "normal_correlation": 1,
    "population": 1,
    "two_samples": 1,
    "wald": 1,
    "wilson": 1,
}

IMPORTS: dict[str, tuple[str, ...]] = {
    "ar1": ("scipy.signal", "scipy.stats"),
    "bootstrap": ("simstudy.resampling.general",),
    "clopper_pearson": ("scipy.special",),
    "iid": ("scipy.stats",),
    "least_squares": ("scipy.special",),
    "linear_model": ("scipy.stats", "simstudy.robust"),  # the second for `mm_location` alone
    "mean_t": ("scipy.special",),
    "mean_z": ("scipy.special",),
    "mm_asymptotic": ("simstudy.robust",),
    "mm_bootstrap": ("simstudy.robust",),
    "mm_frb": ("simstudy.robust",),
    "multivariate_normal": (),
    "normal_correlation": (),
    "population": ("simstudy.datafile", "simstudy.resampling.general"),
    "two_samples": ("scipy.stats",),
    "wald": (),
    "wilson": (),
}

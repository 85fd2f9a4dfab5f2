"""What a figure shows of a bootstrap distribution."""

from typing import NamedTuple

from simstudy._util.arrays import Floats


class Histogram(NamedTuple):
    """One component's replicates, with the estimate and the interval to mark on them.

    Attributes
    ----------
    label : str
        The text under the horizontal axis.
    replicates : ndarray of shape (resamples,)
        The component's value on each resample.
    estimate : float
        Its value on the data.
    lower, upper : float
        The ends of its interval. An end that is not finite is not drawn.
    interval_name : str
        The interval's name in the legend, such as "95% BCa interval".
    """

    label: str
    replicates: Floats
    estimate: float
    lower: float
    upper: float
    interval_name: str

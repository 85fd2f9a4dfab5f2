"""The names of estimands, on which built-in generators and methods must agree."""

from collections.abc import Sequence

from simstudy.errors import OptionError

Names = str | Sequence[str] | None


def one_name(names: Names, default: str) -> Sequence[str]:
    """The `names` of an estimate of one number.

    Parameters
    ----------
    names : str, sequence of one str, or None
        The method's option, for a truth that goes by another name.
    default : str
        What the method estimates.

    Returns
    -------
    sequence of one str
    """
    if names is None:
        return (default,)
    if isinstance(names, str):
        return (names,)
    if len(names) != 1:
        raise OptionError("names", f"one number is estimated, so give one name, not {list(names)}")
    return names


def estimand_of(statistic: str) -> str:
    """The name of the one number that a built-in statistic estimates.

    Parameters
    ----------
    statistic : str
        In any spelling that the bootstrap takes.

    Returns
    -------
    str
    """
    name = statistic.lower().replace("-", "_")
    return "difference" if name == "mean_difference" else name

"""Sentences on how results compare with published values."""

import numpy as np
import pandas as pd

from simstudy.measures.summary import measures_in
from simstudy.store.manifest import Study


def agreement(compared: pd.DataFrame, study: Study) -> list[str]:
    """Say how well the results agree with the published values.

    Parameters
    ----------
    compared : DataFrame
        The results beside the published values, as from `Results.published`.
    study : Study
        The study, with every published row, whether or not it has a match.

    Returns
    -------
    list of str
        A sentence for each published measure, and one for any rows without a match.
    """
    lines = []
    for name in measures_in(compared):
        if len(z := compared[f"{name}_z"].dropna()):
            lines.append(
                f"Against the published {name.replace('_', ' ')}: root mean square z "
                f"{np.sqrt((z**2).mean()):.2f} over {len(z)} cells (near 1 is agreement), "
                f"largest |z| {z.abs().max():.1f}."
            )
    if (unmatched := len(study.published) - len(compared)) > 0:
        lines.append(f"{unmatched} published rows have no result here to match.")
    return lines

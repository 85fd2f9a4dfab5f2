"""Set results beside published values."""

import numpy as np
import pandas as pd

from simstudy.errors import InputError
from simstudy.measures.registry import Failures, definition
from simstudy.measures.summary import measures_in, sample_sizes
from simstudy.store.manifest import Study


@np.errstate(all="ignore")
def beside_published(summary: pd.DataFrame, study: Study, failures: Failures) -> pd.DataFrame:
    """For each measure m: m, m_mcse, m_published, and m_z, which allows for error in both."""
    if not study.published:
        raise InputError("the config names no `published` file under `report`")
    published = pd.DataFrame(study.published)
    names = [name for name in measures_in(summary) if name in published]
    keys = [*study.factors, "method", "estimand"]
    on = [key for key in keys if key in published]
    for key in {"method", "estimand"}.intersection(on):
        spelt = {name.casefold(): name for name in summary[key].unique()}
        known = set(summary[key])
        published[key] = [x if x in known else spelt.get(x.casefold(), x) for x in published[key]]
    as_objects = dict.fromkeys(on, object)
    both = summary.astype(as_objects).merge(
        published.astype(as_objects), on=on, suffixes=("", "_published")
    )
    if "estimand" not in on and all(definition(name).scope == "curve" for name in names):
        both = both.drop_duplicates([*study.factors, "method"], ignore_index=True)
    theirs = study.config["report"]["published_replications"]
    result = both[[*keys, "replications", "failures"]].infer_objects()
    for name in names:
        value, other = both[name], both[f"{name}_published"].astype(float)
        ours, mcse = sample_sizes(both, name, failures), both[f"{name}_mcse"]
        if definition(name).is_binomial:
            pooled = (value * ours + other * theirs) / (ours + theirs)
            error = np.sqrt(pooled * (1 - pooled) * (1 / ours + 1 / theirs))
        else:  # a replication is taken to vary as much in their study as in this one
            error = mcse * np.sqrt(1 + ours / theirs)
        z = ((value - other) / error).where(value != other, 0.0)
        result[name], result[f"{name}_mcse"] = value, mcse
        result[f"{name}_published"], result[f"{name}_z"] = other, z
    return result

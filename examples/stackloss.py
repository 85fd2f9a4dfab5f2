"""The fast and robust bootstrap against the classical one, on Brownlee's stack loss data."""

import time

import numpy as np
import pandas as pd

from simstudy import datasets
from simstudy.robust import mm_regression

FORMULA = "stack_loss ~ air_flow + water_temp + acid_conc"
RESAMPLES = 9999

data = datasets.load("stackloss")
data.index += 1  # the days are numbered from 1 in the literature
fit = mm_regression(FORMULA, data, rng=0)
print(fit.summary(resamples=RESAMPLES, rng=0))

outlying = fit.rows[fit.weights < 0.5]
further = data.assign(stack_loss=data.stack_loss + 10 * fit.residuals * data.index.isin(outlying))
versions = {
    "as recorded": data,
    "outliers 11 times as far": further,
    "outliers removed": data.drop(outlying),
}

rows = {}
for version, frame in versions.items():
    fit = mm_regression(FORMULA, frame, rng=0)
    for method, resample in (("FRB", fit.frb), ("classical", fit.bootstrap)):
        began = time.perf_counter()
        result = resample(RESAMPLES, rng=0)
        lower, upper = result.interval("bca")
        milliseconds = 1000 * (time.perf_counter() - began)
        rows[version, method] = [*(upper - lower)[1:], fit.scale, np.round(milliseconds)]

print(
    f"\nWidths of 95% BCa intervals from {RESAMPLES:,} resamples; "
    f"days {', '.join(map(str, outlying))} are the outliers"
)
columns = [*fit.names[1:], "scale", "ms"]
print(
    pd.DataFrame(rows, index=columns).T.to_string(
        float_format="{:.3g}".format, formatters={"ms": "{:.0f}".format}
    )
)
print(
    "\nThe FRB keeps each row's weight from the original fit, so an outlier counts for little in"
    "\nevery resample. A refitted resample that repeats a few rows can follow them, and some fit"
    "\nthem exactly; the classical interval's ends come from those. With the outliers removed the"
    "\nscale shrinks, days 1 and 3 get middling weights, and air_flow is barely determined."
)

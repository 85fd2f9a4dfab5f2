title: The correlation of 15 law schools, against the truth of all 82
aim: >-
  To compare normal theory with the nonparametric and the parametric bootstrap for the standard
  error and the interval of a correlation, where the population is known.
seed: 1993
replications: 5000
factors:
  n: [15]
generator: {use: population, file: law82, columns: [LSAT, GPA], statistic: correlation}
methods:
  Normal theory: {use: normal_correlation}
  Nonparametric: {use: bootstrap, statistic: correlation, intervals: [Percentile, BCa], resamples: 1999}
  Parametric:
    {use: bootstrap, statistic: correlation, scheme: parametric, intervals: [Percentile], resamples: 1999}
report:
  rows: [method]
  columns: []
  measures: [coverage, width, model_se, empirical_se]
  figures: [lollipop, distribution]

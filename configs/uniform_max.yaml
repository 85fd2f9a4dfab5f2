title: Where the bootstrap fails, the maximum of a uniform sample
aim: >-
  To show that the nonparametric bootstrap fails for the end of a support at every sample size,
  and that a parametric model or subsampling repairs it.
seed: 1993
replications: 5000
factors:
  n: [50, 200, 1000]
generator: {use: iid, dist: uniform, target: max}
methods:
  Nonparametric: {use: bootstrap, statistic: max, intervals: [Percentile, Basic]}
  Parametric: {use: bootstrap, statistic: max, family: uniform, fixed: {loc: 0}, intervals: [Basic]}
  # The maximum's error falls as 1 / n. Subsamples have sqrt(n) rows unless `m` says otherwise.
  Subsampling: {use: bootstrap, statistic: max, scheme: subsampling, rate: 1, intervals: [Basic]}
report:
  figures: [coverage, zip]

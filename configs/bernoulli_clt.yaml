title: Where the central limit theorem fails a proportion
aim: >-
  To show that the normal approximation to a sample proportion, and the intervals built on it,
  are poor when n is small and p is near 1.
seed: 1993
replications: 20000
factors:
  n: [25, 100, 400]
  p: [0.25, 0.9]
generator: {use: iid, dist: bernoulli}
methods:
  Wald: {use: wald}
  Wilson: {use: wilson}
  Bootstrap: {use: bootstrap, statistic: mean, intervals: [Percentile], resamples: 999}
report:
  reference: Wilson
  figures: [distribution, coverage]

# yaml-language-server: $schema=simstudy.schema.json
title: Intervals for the mean of skewed data
seed: 1
replications: 2000
factors:                     # a scenario is one combination of levels
  n: [10, 30, 100]
  sigma: [0.5, 1.0]
generator:
  use: NAME.py:draw          # it gets the factors that it names
methods:
  t: {use: NAME.py:t_interval}
  Bootstrap: {use: bootstrap, statistic: mean, intervals: [Percentile, Studentized]}

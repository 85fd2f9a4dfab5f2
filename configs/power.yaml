title: Size and power of three tests for two groups
aim: >-
  To compare Student's, Welch's and the rank-sum test, where the groups have equal spreads and
  where the smaller group has the larger one.
seed: 1908
replications: 4000
level: 0.95                      # tests are at alpha = 0.05
scenarios:                       # levels that go together
  - {n1: 20, n2: 20, sd1: 1}
  - {n1: 10, n2: 30, sd1: 2}
factors:
  delta: {from: 0, to: 1.5, by: 0.25}
generator: power.py:draw
methods:
  Student: {use: power.py:t_test, pooled: true}
  Welch: {use: power.py:t_test, pooled: false}
  Rank-sum: power.py:rank_sum
report:
  null_scenario: {delta: 0}
  measures: [rejection, size_adjusted_power]
  x: delta
  figures: [rejection, size_adjusted_power]

title: Intervals for a slope as p / n grows to 1/3
aim: To find where FRB-BCa stops holding its level as coefficients are added.
seed: 2016
replications: 2000
factors:
  n: [30, 60, 120]
  p: [2, 5, 10, 20, 40]
exclude:
  - {n: 30, p: [20, 40]}
  - {n: 60, p: 40}
generator: {use: linear_model}
methods:
  AV: {use: mm_asymptotic}
  FRB: {use: mm_frb, intervals: [BCa]}
estimands: [beta1]
report:
  x: p
  measures: [coverage, median_width]
  figures: [coverage]

title: Table 1 of Bussi, Marí and Méndez, with the exact scale term
aim: >-
  To see how the fast and robust bootstrap (FRB) covers on the data of table1 when the scale's
  effect has its true sign and the scale equation has the divisor n - p.
seed: 2016
replications: 1000
level: 0.95
factors:
  n: [30, 50, 100]
  errors:
    Normal: {dist: norm}
    Cauchy: {dist: cauchy}
    t3: {dist: t, df: 3}
generator:
  use: linear_model
  coefficients: [0, 1, 1, 1]
methods:
  FRB: {use: mm_frb, intervals: [BCa, Basic], resamples: 999}
  AV: {use: mm_asymptotic}
estimands: [beta1, beta2, beta3]
report:
  rows: [n, errors, estimand]
  columns: [method]
  measures: [coverage, width]
  digits: 3
  reference: AV
  figures: [coverage]

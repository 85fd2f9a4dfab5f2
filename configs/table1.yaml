title: Table 1 of Bussi, Marí and Méndez, with the paper's settings
aim: >-
  To reproduce the published coverage and width of 95% intervals for the slopes of an MM
  regression, from the fast and robust bootstrap (FRB) and from the asymptotic variance (AV).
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
  FRB:
    use: mm_frb
    intervals: [BCa, Basic]
    resamples: 999
    # The paper does not state these two, and the second is a sign error. See docs/reproduction.md.
    scale_divisor: n
    scale_term: published
  AV: {use: mm_asymptotic}
estimands: [beta1, beta2, beta3]
report:
  rows: [n, errors, estimand]
  columns: [method]
  measures: [coverage, width]
  digits: 3
  reference: AV
  figures: []  # the paper has none; `simstudy report` draws them all
  published: table1_published.csv
  published_replications: 1000

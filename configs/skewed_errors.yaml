title: The sign of the FRB's scale term, under skewed errors
aim: >-
  To show that the published sign halves the standard error of the intercept when the errors are
  skewed, and that the exact one does not.
seed: 2016
replications: 2000
factors:
  errors:
    Normal: {dist: norm}
    Exponential: {dist: expon}
    Lognormal: {dist: lognorm, s: 1}
    20% shifted: {mixture: [{weight: 0.8, dist: norm}, {weight: 0.2, dist: norm, loc: 4}]}
  n: [50, 400]
generator:
  use: linear_model
  coefficients: [0, 1, 1, 1]
  intercept_truth: mm_location  # under skewed errors, MM does not estimate the generating intercept
methods:
  Exact: {use: mm_frb}
  Published: {use: mm_frb, scale_term: published}
  AV: {use: mm_asymptotic}
estimands: [beta0]
report:
  measures: [coverage, model_se_error]
  figures: [coverage]

title: Intervals for a slope when up to 30% of the rows are bad
aim: >-
  To see how least squares and MM regression, with three kinds of inference, bear vertical outliers
  (y moved by 10) and bad leverage points (x1 moved by 10).
seed: 2016
replications: 1000
factors:
  outliers: [vertical, leverage]
  contamination: [0, 0.1, 0.2, 0.3]
generator: {use: linear_model, n: 50, coefficients: [0, 2, 1, 1]}
methods:
  LS: {use: least_squares}
  AV: {use: mm_asymptotic}
  # Both bootstraps get the same number of resamples; refitting makes this one the slow part.
  Classical: {use: mm_bootstrap, intervals: [BCa], resamples: 499}
  FRB: {use: mm_frb, intervals: [BCa], resamples: 499}
estimands: [beta1]
report:
  reference: Classical-BCa
  cost: true
  figures: [coverage, coverage_width]

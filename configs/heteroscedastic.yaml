title: Intervals for a slope when the errors' spread grows with a predictor
aim: >-
  To find where FRB-BCa stops holding its level when the errors are multiplied by
  exp(heteroscedasticity * x1).
seed: 2016
replications: 2000
factors:
  heteroscedasticity: [0, 0.5, 1, 1.5]
  n: [30, 100, 400]
generator: {use: linear_model, coefficients: [0, 1, 1, 1]}
methods:
  LS: {use: least_squares}
  LS-HC3: {use: least_squares, covariance: HC3}
  AV: {use: mm_asymptotic}
  FRB: {use: mm_frb, intervals: [BCa]}
estimands: [beta1]
report:
  figures: [coverage]

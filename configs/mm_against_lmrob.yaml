title: simstudy's MM regression against R's lmrob
aim: >-
  To see whether the two give the same slope and interval on the same data sets, with and without
  bad leverage points. It needs R, its package robustbase, and rpy2.
seed: 1987
replications: 500
factors:
  contamination: [0, 0.1]
generator: {use: linear_model, n: 50, coefficients: [0, 2, 1], outliers: leverage}
methods:
  simstudy: {use: mm_asymptotic}
  lmrob: {use: mm_against_lmrob.R:lmrob_wald}
estimands: [beta1]
report:
  reference: lmrob
  cost: true

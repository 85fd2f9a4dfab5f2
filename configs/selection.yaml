title: Variable selection by the lasso and by stepwise search
aim: >-
  To compare the test error of the two, and how often each picks the predictors that matter and
  those that do not.
seed: 1996
replications: 200
scenarios:
  - {n: 60, p: 15}
  - {n: 120, p: 40}
factors:
  signal: [0.25, 0.5, 1]
generator: selection.py:draw
methods:
  Lasso: selection.py:lasso      # it needs scikit-learn
  Stepwise: selection.py:stepwise
score: selection.py:score
report:
  measures: [test_mse, true_positive_rate, false_positive_rate]
  reference: Stepwise
  x: signal
  figures: [test_mse, false_positive_rate]

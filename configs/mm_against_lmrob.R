library(robustbase)

# MM regression with lmrob's defaults, and normal intervals as in simstudy's mm_asymptotic.
lmrob_wald <- function(data, level) {
  x <- data[[1]]
  y <- data[[2]]
  fit <- lmrob(y ~ x)
  estimate <- coef(fit)
  # A fit that did not converge has no covariance, and lmrob warns of it.
  se <- if (fit$converged) sqrt(diag(vcov(fit))) else NA * estimate
  half <- qnorm((1 + level) / 2) * se
  list(
    estimate = estimate, se = se, lower = estimate - half, upper = estimate + half,
    names = paste0("beta", seq_along(estimate) - 1)
  )
}

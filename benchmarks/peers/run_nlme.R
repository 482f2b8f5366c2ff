# The mixed model (12) of Kong & Lee (2008), fitted by nlme.
#
#   run_nlme.R time_resamples WELLS           prints the wall seconds per resample
#   run_nlme.R estimate_surface WELLS OUTPUT  writes the surface, and prints nlme's version
library(nlme)

# Add the thin-plate spline basis Z, with a knot at each distinct dose, and a single group.
add_spline_basis <- function(wells) {
  doses <- as.matrix(wells[c("d1", "d2")])
  knots <- unique(doses)
  eta <- function(x) {
    squared_distance <- outer(x[, 1], knots[, 1], "-")^2 + outer(x[, 2], knots[, 2], "-")^2
    ifelse(squared_distance > 0, squared_distance * log(squared_distance) / (16 * pi), 0)
  }
  contrasts <- qr.Q(qr(cbind(1, knots)), complete = TRUE)[, -(1:3)]
  penalty <- eigen(t(contrasts) %*% eta(knots) %*% contrasts, symmetric = TRUE)
  wells$Z <- eta(doses) %*% contrasts %*% penalty$vectors %*% diag(penalty$values^-0.5)
  wells$all <- factor(1)
  wells
}

fit_spline <- function(wells, y) {
  wells$y <- y
  lme(y ~ d1 + d2, random = list(all = pdIdent(~ Z - 1)), data = wells)
}

# Time a wild bootstrap of the columns d1, d2 and residual. The margins are not refitted.
time_resamples <- function(wells) {
  smoothed <- as.vector(fitted(fit_spline(wells, wells$residual)))
  set.seed(1)
  resample_count <- 100
  seconds <- system.time(for (resample in seq_len(resample_count)) {
    signs <- sample(c(-1, 1), nrow(wells), TRUE)
    fit_spline(wells, smoothed + (wells$residual - smoothed) * signs)
  })[["elapsed"]]
  cat(seconds / resample_count)
}

# Estimate the additive surface and the departure from the columns d1, d2 and viability.
estimate_surface <- function(wells, output_path) {
  wells$logit <- qlogis(wells$viability)
  line1 <- coef(lm(logit ~ log(d1), wells, subset = d2 == 0))
  line2 <- coef(lm(logit ~ log(d2), wells, subset = d1 == 0))
  invert_line <- function(line, y) exp((y - line[[1]]) / line[[2]])
  solve_loewe <- function(d1, d2) {
    compute_excess <- function(y) d1 / invert_line(line1, y) + d2 / invert_line(line2, y) - 1
    uniroot(compute_excess, c(-10, 10), tol = 1e-13)$root
  }
  wells$additive <- mapply(solve_loewe, wells$d1, wells$d2)
  residuals <- ifelse(wells$d1 > 0 & wells$d2 > 0, wells$logit - wells$additive, 0)
  wells$departure <- as.vector(fitted(fit_spline(wells, residuals)))
  surface <- wells[!duplicated(wells[c("d1", "d2")]), c("d1", "d2", "additive", "departure")]
  write.csv(signif(surface, 10), output_path, row.names = FALSE)
  cat(packageDescription("nlme")$Version)
}

arguments <- commandArgs(TRUE)
wells <- add_spline_basis(read.csv(arguments[2]))
switch(arguments[1],
  time_resamples = time_resamples(wells),
  estimate_surface = estimate_surface(wells, arguments[3]),
  stop("Unknown task: ", arguments[1])
)

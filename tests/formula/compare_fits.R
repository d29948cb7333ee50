# compare_fits.R PROGRAM COUNT FIRST, for scripts/test-lme4.
# Gaussian fits are held against lme4, and the rest against glmmTMB, which converges further.
arguments <- commandArgs(TRUE)
seeds <- as.integer(arguments[3]) + seq_len(as.integer(arguments[2])) - 1

families <- c("gaussian", "binomial", "probit", "poisson", "negative-binomial", "gamma")
fixed_parts <- c("x", "x * a", "0 + a + scale(z)", "a/x + log(z)", "poly(z, 2) + x + offset(x/4)",
                 "(x + z + a)^2", "1")
random_parts <- c("(1 | g)", "(x | g)", "(x || g)", "(1 | g) + (1 | h)", "(1 | g/k)",
                  "(x | g) + (1 | h)", "(1 | g:h)", "(0 + a | g)", "(x | g) + (x | h)", "(x | g/k)",
                  "(1 | g) + (1 | h) + (1 | g:h)")

# The groups are of unequal sizes. In one design of five, h has no effect, so fits may be singular.
generated <- function() {
  n <- sample(c(300, 800, 2000), 1)
  groups <- sample(c(12, 25, 60), 1)
  data <- data.frame(
    x = rnorm(n), z = runif(n, 20, 90), a = sample(c("p", "q", "r"), n, TRUE),
    g = sample(groups, n, TRUE, runif(groups, 0.2, 1)), h = sample(9, n, TRUE),
    k = sample(3, n, TRUE), size = sample(8, n, TRUE))
  effect <- function(sd, ...) {
    level <- interaction(...)
    rnorm(nlevels(level), 0, sd)[level]
  }
  data$eta <- with(data, 0.3 + (z - 50) / 80 + 0.4 * (a == "q") + effect(0.6, g) +
                     effect(0.3, g, k) + effect(0.2, g, a) + effect(0.4 * (runif(1) > 0.2), h) +
                     x * (0.4 + effect(0.3, g) + effect(0.15, h)))
  data
}

response <- function(family, data) with(data, switch(family,
  gaussian = 100 + 20 * rnorm(length(eta), eta),
  binomial = rbinom(length(eta), size, plogis(eta)),
  probit = c("no", "yes")[1 + rbinom(length(eta), 1, pnorm(eta))],
  poisson = rpois(length(eta), exp(eta)),
  "negative-binomial" = rnbinom(length(eta), mu = exp(eta), size = 2),
  gamma = rgamma(length(eta), 3, 3 / exp(eta))))

peer_fit <- function(formula, family, method, data, new) {
  if (family == "gaussian") {
    # Either optimiser may stop on the boundary, below the maximum.
    controls <- list(lme4::lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9)),
                     lme4::lmerControl(optimizer = "nlminbwrap"))
    fits <- lapply(controls, function(control)
      lme4::lmer(formula, data, REML = method == "reml", control = control))
    fit <- fits[[which.max(sapply(fits, logLik))]]
    part <- identity
  } else {
    law <- switch(family, binomial = binomial(), probit = binomial("probit"), poisson = poisson(),
                  "negative-binomial" = glmmTMB::nbinom2(), gamma = Gamma("log"))
    fit <- glmmTMB::glmmTMB(formula, data, family = law)
    part <- function(result) result$cond
  }
  sds <- unlist(lapply(part(lme4::VarCorr(fit)), attr, "stddev"))
  list(log_likelihood = -if (family == "gaussian") -c(logLik(fit)) else fit$fit$objective,
       parameters = attr(logLik(fit), "df"), beta = part(lme4::fixef(fit)),
       errors = sqrt(diag(as.matrix(part(vcov(fit))))), sds = sort(sds),
       predictions = predict(fit, new, type = "response", allow.new.levels = TRUE))
}

# Each of our results as its distance from the peer's, over the distance that is allowed.
distances <- function(ours, theirs) {
  components <- ours$variance_components
  sds <- sort(components$estimate[startsWith(components$name, "sd(")])
  width <- ours$predictions$upper - ours$predictions$lower
  # On the boundary the curvature is not well defined, and glmmTMB can only approach it.
  c(log_likelihood = abs(ours$log_likelihood - theirs$log_likelihood) / 0.01,
    parameters = abs(ours$aic / 2 + ours$log_likelihood - theirs$parameters) / 1e-6,
    estimates = max(abs(ours$parameters$estimate - theirs$beta) / ours$parameters$standard_error) / 0.01,
    errors = if (ours$singular) 0 else max(abs(ours$parameters$standard_error / theirs$errors - 1)) / 0.01,
    sds = max(abs(sds - theirs$sds)) / max(sds, 0.1) / 0.01,
    predictions = max(abs(ours$predictions$estimate - theirs$predictions) / width) / 0.01)
}

verdict_of <- function(seed) {
  set.seed(seed)
  family <- families[seed %% length(families) + 1]
  method <- if (family == "gaussian" && seed %% 12 == 0) "reml" else "ml"
  formula <- paste(if (family == "binomial") "cbind(y, size - y)" else "y", "~",
                   sample(fixed_parts, 1), "+", random_parts[seed %% length(random_parts) + 1])
  data <- generated()
  data$y <- response(family, data)
  data$y[sample(nrow(data), if (grepl("scale|poly", formula)) 0 else 3)] <- NA
  new <- head(na.omit(data), 20)
  files <- c(tempfile(fileext = ".csv"), tempfile(fileext = ".csv"))
  write.csv(data, files[1])
  write.csv(new, files[2])
  cat(sprintf("%4d %s, %s: %s: ", seed, family, method, formula))
  output <- system2(arguments[1], shQuote(c(
    "glmm", "fit", files[1], "--formula", formula, "--family", family, "--method", method,
    "--predict", files[2], "--json")), stdout = TRUE, stderr = FALSE)
  if (!is.null(attr(output, "status"))) return("FAILED to run")
  ours <- jsonlite::fromJSON(output)
  if (!ours$converged) return("FAILED to converge")

  for (name in c("g", "h", "k", if (family == "probit") "y")) data[[name]] <- factor(data[[name]])
  new <- data[rownames(new), ]
  theirs <- suppressMessages(suppressWarnings(peer_fit(as.formula(formula), family, method, data, new)))
  off <- distances(ours, theirs)
  gain <- ours$log_likelihood - theirs$log_likelihood
  if (isTRUE(all(off <= 1))) return("agrees")
  # Such a case is counted apart: its estimates cannot be compared.
  if (gain > 1e-3 && ours$singular) return(sprintf("undecided: the peer stops %.4f lower", gain))
  wrong <- off[is.na(off) | off > 1]
  sprintf("FAILED: %s times the tolerance; our log-likelihood is %+.5f%s",
          paste(names(wrong), signif(wrong, 2), collapse = ", "), gain,
          if (ours$singular) ", singular" else "")
}

kinds <- vapply(seeds, function(seed) {
  verdict <- verdict_of(seed)
  cat(verdict, "\n")
  sub("[: ].*", "", verdict)
}, "")
print(table(kinds))
quit(status = as.integer(any(kinds == "FAILED") || mean(kinds == "undecided") > 0.1))

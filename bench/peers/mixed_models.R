# mixed_models.R PEER FILE FORMULA FAMILY: prints the seconds of a fit by ML, and its log-likelihood.
arguments <- commandArgs(TRUE)
library(arguments[1], character.only = TRUE)
data <- read.csv(arguments[2], stringsAsFactors = TRUE)
formula <- as.formula(arguments[3])
family <- arguments[4]
seconds <- system.time(
  fit <- if (arguments[1] == "glmmTMB") glmmTMB(formula, data, family = family)
         else if (family == "gaussian") lmer(formula, data, REML = FALSE)
         else glmer(formula, data, family = family))
cat(seconds[["elapsed"]], sprintf("%.6f", logLik(fit)))

// The regressions of the sampler's battery.
data {
  int family, n, k;  // The family is normal, poisson, bernoulli or gamma, from 0.
  matrix[n, k] x;
  vector[n] y;
  vector[k] prior_sd;
}
parameters {
  vector[k] b;
  vector[family == 0] log_sigma;
}
model {
  vector[n] eta = x * b;
  b ~ normal(0, prior_sd);
  if (family == 0) y ~ normal(eta, exp(log_sigma[1]));
  if (family == 1) target += y .* eta - exp(eta);
  if (family == 2) target += y .* eta - log1p_exp(eta);
  if (family == 3) target += -2 * (eta + y .* exp(-eta));
}

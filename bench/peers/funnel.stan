// The funnels of the sampler's battery.
data {
  int n, centred;
  real prior_sd;
  vector[n] y, noise_sd;
}
parameters {
  real log_scale;
  vector[n] rest;
}
model {
  log_scale ~ normal(0, prior_sd);
  rest ~ normal(0, centred ? exp(log_scale) : 1);
  y ~ normal(centred ? rest : rest * exp(log_scale), noise_sd);
}

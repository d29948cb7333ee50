// GARCH(1, 1) with flat priors. Only the recurrence of the variance is a loop.
data {
  int T;
  vector[T] y;
  real sigma1;
}
parameters {
  real mu;
  real<lower=0> alpha0;
  real<lower=0, upper=1> alpha1;
  real<lower=0, upper=1 - alpha1> beta1;
}
model {
  vector[T - 1] news = alpha0 + alpha1 * square(head(y, T - 1) - mu);
  vector[T] variances;
  variances[1] = square(sigma1);
  for (t in 2 : T) variances[t] = fma(beta1, variances[t - 1], news[t - 1]);
  y ~ normal(mu, sqrt(variances));
}

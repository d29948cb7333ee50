// The model in the coordinates of GlmmPosterior.
data {
  int n, k, groups;
  vector[n] y;
  matrix[n, k] X;
  array[n] int g;
  vector[groups] sizes, Y;
  matrix[groups, k] S;
}
parameters {
  vector[k] beta;
  real<lower=0> tau, sigma;
  vector[groups] z;
}
model {
  vector[groups] precision = sizes / square(sigma) + inv_square(tau);
  vector[groups] u = (Y - S * beta) / square(sigma) ./ precision + z .* inv_sqrt(precision);
  target += -0.5 * sum(log(precision));
  beta ~ normal(0, 5);
  tau ~ normal(0, 5);
  sigma ~ exponential(1);
  u ~ normal(0, tau);
  y ~ normal_id_glm(X, u[g], beta, sigma);
}

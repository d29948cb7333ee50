// The model and the priors of MixedPosterior, with standardised predictors and a standardised
// Gaussian response. It has any number of random intercepts, and at most one correlated term.
data {
  int family;  // 0 Gaussian, 1 binomial, 2 Bernoulli, 3 Poisson
  int n, k;
  matrix[n, k] X;
  vector[family == 0 ? n : 0] y;
  array[family == 0 ? 0 : n] int counts;
  array[family == 1 ? n : 0] int trials;
  real centre;
  int terms;
  array[terms] int sizes;
  array[terms, n] int level;
  int q, groups;  // The correlated term, whose first column is the intercept.
  array[q > 0 ? n : 0] int group;
  array[q] vector[n] Z;
}
parameters {
  real intercept;
  vector[k] beta;
  vector<lower=0>[terms] sds;
  vector[sum(sizes)] z;
  vector<lower=0>[q] tau;
  array[q > 0] cholesky_factor_corr[q] L;
  matrix[groups, q] w;
  array[family == 0] real<lower=0> sigma;
}
model {
  vector[n] shift;
  intercept ~ normal(centre, 5);
  beta ~ normal(0, 2.5);
  if (q > 0) {
    matrix[groups, q] b = w * diag_pre_multiply(tau, L[1])';
    shift = (intercept + col(b, 1))[group];
    for (j in 2 : q) shift += col(b, j)[group] .* Z[j];
    tau ~ normal(0, 2.5);
    L[1] ~ lkj_corr_cholesky(2);
    to_vector(w) ~ std_normal();
  }
  if (terms > 0) {
    int first = 1;
    for (t in 1 : terms) {
      vector[sizes[t]] u = sds[t] * segment(z, first, sizes[t]);
      if (t == 1 && q == 0) shift = (intercept + u)[level[t]];
      else shift += u[level[t]];
      first += sizes[t];
    }
    sds ~ normal(0, 2.5);
    z ~ std_normal();
  }
  if (family == 0) {
    sigma[1] ~ std_normal();
    y ~ normal_id_glm(X, shift, beta, sigma[1]);
  } else if (family == 1) {
    counts ~ binomial_logit_glm(trials, X, shift, beta);
  } else if (family == 2) {
    counts ~ bernoulli_logit_glm(X, shift, beta);
  } else {
    counts ~ poisson_log_glm(X, shift, beta);
  }
}

// A hidden Markov model of two Gaussian states, by the scaled forward algorithm.
data {
  int N;
  vector[N] y;
}
parameters {
  simplex[2] theta1, theta2;
  positive_ordered[2] mu;
}
model {
  // Each likelihood is taken relative to the sum of both states', so that none underflows.
  vector[N] other = -0.5 * square(y - mu[2]);
  vector[N] log_odds = -0.5 * square(y - mu[1]) - other;
  vector[N] share = inv_logit(log_odds);
  vector[N] evidence;
  real belief = 0.5;
  for (t in 1 : N) {
    real first = belief * share[t];
    real second = (1 - belief) * (1 - share[t]);
    evidence[t] = first + second;
    belief = (first * theta1[1] + second * theta2[1]) / evidence[t];
  }
  mu ~ normal([3, 10], 1);
  target += sum(other) + sum(log1p_exp(log_odds)) + sum(log(evidence));
}

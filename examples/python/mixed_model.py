import numpy as np

from bktensor import glmm

random = np.random.default_rng(1)
clinic = np.repeat(np.arange(30), 20)
dose = random.uniform(0, 2, clinic.size)
log_odds = -1 + 0.8 * dose + random.normal(0, 0.7, 30)[clinic]
cured = random.random(clinic.size) < 1 / (1 + np.exp(-log_odds))

data = {"cured": cured, "dose": dose, "clinic": clinic}  # Or a pandas frame, or a CSV file's path.
fit = glmm.fit("cured ~ dose + (1 | clinic)", data, family="binomial", method="ml")
print(fit)
print(fit.fixed_effects["dose"].estimate)
print(fit.predict({"dose": [0, 1, 2]}, group_effects=False).estimate)

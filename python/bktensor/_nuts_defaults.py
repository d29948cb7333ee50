"""The defaults of the sampler's options, for each function that takes them."""

CHAINS = 4
WARMUP = 1000
DRAWS = 1000
SEED = 1
TARGET_ACCEPTANCE = 0.8
MAX_DEPTH = 10

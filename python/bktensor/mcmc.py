"""Sampling from a density, and judging the draws."""

from bktensor._core._mcmc import *

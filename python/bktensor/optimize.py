"""Minimising a loss."""

from bktensor._core._optimize import *

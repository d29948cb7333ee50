"""Fourier transforms of any length, as in the array API standard."""

from bktensor._core._fft import *

"""The radar, matrix, hierarchical and scattering jobs, as functions of a backend."""

from bktensor._core._workloads import *

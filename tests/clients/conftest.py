import os

# SciPy reads this when it is imported, so these tests have a process of their own.
os.environ["SCIPY_ARRAY_API"] = "1"
os.environ["BK_PRECISION"] = "float64"

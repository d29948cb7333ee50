"""Has NumPy write the sample files in this folder."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent

np.save(FOLDER / "matrix.npy", np.arange(1, 7, dtype=np.float32).reshape(2, 3))
np.savez(FOLDER / "stored.npz", a=np.arange(3), b=np.eye(2))
np.savez_compressed(FOLDER / "compressed.npz", a=np.arange(3), b=np.eye(2))
np.savez(FOLDER / "empty.npz")
np.savez(FOLDER / "mixed.npz", objects=np.array([None]), numbers=np.arange(3), text=np.array("a"))

"""Draws the gallery's pictures, with the examples and the bk program. Usage: pictures.py FOLDER"""

import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples/python"
RADAR = "--carrier 77e9 --slope 30e12 --sample-rate 10e6 --chirp-period 120e-6"


def main(folder: Path) -> None:
    def draw(name: str, *command: str | Path) -> None:
        subprocess.run([*command, folder / f"{name}.png"], check=True)

    for name in ("gp_prediction", "spectrogram", "texture", "wave_inversion"):
        draw(name, sys.executable, EXAMPLES / f"{name}.py")
    draw("radar", *"bk radar --size 480x200 --time 3.21 --out".split())
    draw("radar-imaging", *"bk radar image --size 512 --spacing 0.2 --out".split())
    with tempfile.NamedTemporaryFile(suffix=".npy") as cube:
        np.save(cube.name, runpy.run_path(str(EXAMPLES / "radar_targets.py"))["frame"])
        draw("radar-detection", "bk", "radar", "detect", cube.name, *RADAR.split(), "--out")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Makes a new image with the scattering statistics of a web of ridges. It needs matplotlib."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import bktensor as bk
from bktensor import workloads

SIDE = 128

# The ridges lie where the two nearest points of a shaken grid are equally far.
grid = bk.stack(bk.meshgrid(bk.linspace(0, SIDE, 8), bk.linspace(0, SIDE, 8))).reshape(2, 1, 1, -1)
centres = grid + bk.random.default_rng(1).uniform(-7, 7, grid.shape)
pixels = bk.stack(bk.meshgrid(bk.arange(SIDE), bk.arange(SIDE)))[..., None]
distances = bk.sort(bk.linalg.vector_norm(pixels - centres, axis=0))
target = bk.exp(-(((distances[..., 1] - distances[..., 0]) / 3) ** 2))

made = workloads.synthesize(bk.backend(), target, orientations=6, edge=False, iterations=100)
print(f"The loss is {made.loss:.2g}, and that of noise {made.noise_loss:.2g}")

figure, panels = plt.subplots(1, 2, figsize=(7.5, 4.2), layout="constrained")
for panel, image, title in zip(panels, [target, made.image], ["Target", "Made"], strict=True):
    panel.imshow(np.asarray(image), cmap="magma", vmin=0, vmax=1)
    panel.set(title=title, xticks=[], yticks=[])
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "texture.png")

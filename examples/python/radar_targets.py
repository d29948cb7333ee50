import numpy as np

import bktensor as bk
from bktensor import workloads

backend = bk.backend()
radar = workloads.FmcwRadar(carrier=77e9, slope=30e12, sample_rate=10e6, chirp_period=120e-6)

# Noise, and targets by range, velocity and angle. The first two share a cell.
chirp, channel, sample = np.ogrid[:64, :8, :256]
frame = np.random.default_rng(1).normal(size=(64, 8, 256, 2)) @ np.array([1, 1j])
for r, v, angle in [(12.3, 3.1, -20), (12.3, 3.1, 10), (27.5, -4.6, 35), (40.0, 0.8, -5)]:
    turns = r / radar.range_bin(256) * sample / 256 + v / radar.velocity_bin(64) * chirp / 64
    frame += 10 / r * np.exp(2j * np.pi * (turns + channel * np.sin(np.radians(angle)) / 2))

for target in workloads.detect(backend, frame, radar):
    print(f"{target.range:.1f} m, {target.velocity:.1f} m/s, {target.angle:.0f} degrees")

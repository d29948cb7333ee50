"""Filters a sweep away from a tone, and draws both spectrograms. It needs matplotlib."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import bktensor as bk
from bktensor import signal

RATE = 8000

t = bk.arange(2 * RATE, dtype=bk.float64) / RATE
noise = 0.02 * bk.random.default_rng(1).standard_normal(t.shape)
recording = bk.sin(2 * bk.pi * 600 * t) + signal.chirp(t, 200, 2, 3800) + noise
passed = signal.lfilter(signal.firwin(101, [450, 750], pass_zero=False, fs=RATE), 1, recording)

figure, panels = plt.subplots(1, 2, figsize=(7.5, 3.2), sharey=True, layout="constrained")
for panel, x, title in zip(panels, [recording, passed], ["Recorded", "Band-passed"], strict=True):
    frequencies, times, spectra = signal.stft(x, fs=RATE)
    decibels = np.asarray(20 * bk.log10(bk.abs(spectra)))
    image = panel.pcolormesh(np.asarray(times), np.asarray(frequencies), decibels, clim=(-70, 0))
    panel.set(title=title, xlabel="Time (s)")
panels[0].set(ylabel="Frequency (Hz)")
figure.colorbar(image, ax=panels, label="Amplitude (dB)")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "spectrogram.png")

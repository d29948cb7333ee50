"""The radar's detection chain, on made targets, on noise and on a real frame."""

import os
import runpy
from functools import partial
from pathlib import Path

import fmcw
import numpy as np
import pytest
import scipy.integrate
import scipy.ndimage
import scipy.stats

import bktensor as bk
from bktensor import workloads

backend = bk.backend("cpu", "float32")
exact = bk.backend("cpu", "float64")
radar = workloads.FmcwRadar(**fmcw.SETTINGS)
SHAPE = (64, 8, 128)
METRES, SPEED = fmcw.bins(SHAPE)
METHODS = ["beam", "mvdr", "music"]


def made(targets, snr_db, seed=0, shape=SHAPE, transmitters=1):
    """A target of amplitude 1 on a bin gets this SNR: each Hann window costs a factor of 1.5."""
    deviation = np.sqrt(shape[0] * shape[2] / 1.5**2) * 10 ** (-snr_db / 20)
    return fmcw.echoes(shape, targets, transmitters) + deviation * fmcw.noise(shape, seed)


def assert_found(detections, targets, degrees, shape=SHAPE):
    """Just these, to a quarter of a bin."""
    assert len(detections) == len(targets), detections
    errors = np.array([[d.range, d.velocity, d.angle] for d in detections])[:, None] - [
        t[:3] for t in targets
    ]
    close = (abs(errors) < [*np.divide(fmcw.bins(shape), 4), degrees]).all(2)
    assert close.any(0).all(), (detections, targets)


def shared_cell(rng, beamwidths, weaker_db):
    """Two targets at random, with any phases."""
    sines = rng.uniform(-0.8, 0.8 - beamwidths / 4) + np.array([0, beamwidths / 4])
    place = rng.uniform(2, 126) * METRES, rng.uniform(-30, 30) * SPEED
    amplitudes = rng.permutation([1, 10 ** (-weaker_db / 20)]) * np.exp(2j * np.pi * rng.random(2))
    return [(*place, *rest) for rest in zip(np.degrees(np.arcsin(sines)), amplitudes, strict=True)]


@pytest.mark.parametrize("snr_db", [45, 80, 110, np.inf])
def test_a_scene_gives_its_targets_and_no_sidelobes(snr_db):
    rng, detector = np.random.default_rng(1), workloads.Detector(backend, radar)
    for seed in range(20):
        ranges = (rng.permutation(15)[:8] * 8 + rng.uniform(1, 4, 8)) * METRES
        velocities = rng.choice(rng.uniform(-31.9, 31.9, 5), 8) * SPEED
        amplitudes = 10 ** rng.uniform(-1.2, 0, 8)
        targets = list(zip(ranges, velocities, rng.uniform(-60, 60, 8), amplitudes, strict=True))
        assert_found(detector(made(targets, snr_db, seed)).detections, targets, 1.5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("weaker_db", "snr_db"), [(0, 20), (10, 35), (3, np.inf)])
def test_targets_two_beamwidths_apart_in_one_cell_are_told_apart(method, weaker_db, snr_db):
    rng, detector = np.random.default_rng(2), workloads.Detector(backend, radar, angles=method)
    for seed in range(30):
        # The beamwidth is that between half powers, or that out to the first null.
        targets = shared_cell(rng, rng.choice([2 * 0.886, 2]), weaker_db)
        assert_found(detector(made(targets, snr_db, seed)).detections, targets, 2)


@pytest.mark.parametrize("method", ["mvdr", "music"])
def test_the_covariance_tells_apart_half_a_beamwidth(method):
    rng, detector = np.random.default_rng(3), workloads.Detector(backend, radar, angles=method)
    for seed in range(20):
        targets = shared_cell(rng, 0.5, 0)
        assert_found(detector(made(targets, 60, seed)).detections, targets, 0.5)


def test_targets_in_one_cell_keep_their_own_range_and_velocity():
    targets = [(39.7 * METRES, 9.3 * SPEED, -25, 1), (40.35 * METRES, 8.7 * SPEED, 20, 0.8)]
    assert_found(workloads.detect(backend, made(targets, 40), radar), targets, 0.5)


def test_a_cell_is_limited_in_targets_and_in_dynamic_range():
    targets = [(20, 1, -40, 1), (20, 1, 0, 0.5), (20, 1, 40, 0.05)]
    for options, count in [({"targets_per_cell": 1}, 1), ({}, 2), ({"dynamic_range": 30}, 3)]:
        assert_found(
            workloads.detect(backend, made(targets, 70), radar, **options), targets[:count], 2
        )


@pytest.mark.parametrize(("shape", "transmitters"), [(SHAPE, 2), ((31, 12, 45), 3)])
def test_the_motion_between_transmitters_is_taken_out(shape, transmitters):
    targets = [(10, 7.5, 12, 1), (25, -6.9, -33, 1)]
    frame = made(targets, 50, shape=shape, transmitters=transmitters)
    in_turns = workloads.FmcwRadar(**fmcw.SETTINGS, transmitters=transmitters)
    assert_found(workloads.detect(backend, frame, in_turns), targets, 0.1, shape)
    assert all(abs(d.angle - 12) > 2 for d in workloads.detect(backend, frame, radar))


def test_the_snr_is_that_of_the_cell():
    frames = [made([(30 * METRES, 5 * SPEED, 10, 1)], 25, seed) for seed in range(20)]
    for kind in "os", "ca":
        detector = workloads.Detector(backend, radar, cfar=kind)
        assert np.mean([detector(x).detections[0].snr_db for x in frames]) == pytest.approx(
            25, abs=0.3
        )


def test_the_ordered_statistic_finds_a_weak_target_that_the_mean_hides():
    targets = [(40 * METRES, 0, 10, 1), (46 * METRES, 0, -20, 0.03)]
    frame = made(targets, 55)
    assert_found(workloads.detect(backend, frame, radar), targets, 1)
    assert_found(workloads.detect(backend, frame, radar, cfar="ca"), targets[:1], 1)


@pytest.mark.parametrize("window", ["hamming", "blackmanharris", ("chebwin", 60)])
def test_other_windows_report_no_sidelobes(window):
    targets = [(12.3, 3.1, 10, 1), (30.1, 3.1, -20, 0.1), (12.3, -4, 30, 0.3)]
    assert_found(workloads.detect(backend, made(targets, 90), radar, window=window), targets, 1)


def test_one_channel_has_no_angle_and_one_chirp_no_velocity():
    (found,) = workloads.detect(backend, made([(12.3, 0, 0, 1)], 40, shape=(1, 1, 128)), radar)
    assert (found.range, found.velocity) == (pytest.approx(12.3, abs=0.02), 0)
    assert np.isnan(found.angle)


def test_noise_and_silence_give_no_detections():
    for frame in fmcw.noise(SHAPE), np.zeros(SHAPE, complex):
        assert workloads.detect(backend, frame, radar) == []


@pytest.mark.parametrize(
    ("channels", "window"), [(1, "hann"), (8, "hann"), (2, "boxcar"), (3, "blackmanharris")]
)
def test_the_false_alarm_rate_on_noise(channels, window):
    # 4 million cells, of which 4,200 pass at the lower rate: a standard error of about 2%.
    maps = [
        workloads.range_doppler(
            backend, fmcw.noise((256, channels, 1024), seed), window=window
        ).power
        for seed in range(16)
    ]
    for kind in "os", "ca":
        for rate in 1e-2, 1e-3:
            options = {"kind": kind, "false_alarm_rate": rate, "window": window}
            passed = bk.compile(partial(workloads.cfar, backend, channels=channels, **options))(
                bk.stack(maps)
            )
            assert np.mean(np.asarray(passed)) == pytest.approx(rate, rel=0.1)


def test_noise_gives_somewhat_fewer_detections_than_cells_that_pass():
    detector = workloads.Detector(backend, radar, false_alarm_rate=1e-3)
    count = sum(len(detector(fmcw.noise(SHAPE, seed)).detections) for seed in range(60))
    assert 0.6 < count / (60 * 64 * 128 * 1e-3) < 1


@pytest.mark.parametrize("channels", [1, 8, 192])
def test_thresholds_at_a_rate_too_low_to_count(channels):
    # The training cells are 24 independent ones, and the ordered statistic is the 18th.
    law, rate = scipy.stats.gamma(channels), 1e-10

    def ordered_rate(factor):
        def part(share):
            return law.sf(factor * law.ppf(share)) * scipy.stats.beta.pdf(share, 18, 7)

        return scipy.integrate.quad(part, 0, 1, epsabs=0, epsrel=1e-6)[0]

    def factor_of(kind):
        levels = np.geomspace(1, 100, 20_000)
        maps = np.ones((len(levels), 5, 5))
        maps[:, 0, 0] = levels
        options = {"false_alarm_rate": rate, "guard": 0, "training": 2, "window": "boxcar"}
        return levels[
            np.asarray(workloads.cfar(exact, maps, channels, kind=kind, **options))[:, 0, 0]
        ][0]

    assert factor_of("ca") == pytest.approx(
        scipy.stats.f.isf(rate, 2 * channels, 48 * channels), 3e-4
    )
    assert ordered_rate(factor_of("os")) < rate < ordered_rate(factor_of("os") * (1 - 3e-4))


def test_counting_gives_what_sorting_would():
    # Under Hann's window every second bin trains, here out to 8 in range and 4 in Doppler.
    power = np.random.default_rng(4).exponential(size=(40, 50))
    footprint = np.zeros((9, 17), bool)
    footprint[::2, ::2] = True
    footprint[2:7, 6:11] = False
    ratio = power / scipy.ndimage.rank_filter(power, 17, footprint=footprint, mode="wrap")
    passed = np.asarray(
        workloads.cfar(exact, power, 1, false_alarm_rate=0.1, training=(6, 2), rank=0.5)
    )
    assert ratio[passed].min() > ratio[~passed].max()


def test_the_spectra_are_their_formulas():
    cells, angles = fmcw.noise((3, 8)), np.linspace(-80, 80, 17)
    waves = np.exp(1j * np.pi * np.outer(np.sin(np.radians(angles)), np.arange(8)))
    np.testing.assert_allclose(
        workloads.beam_spectrum(exact, cells, angles), abs(cells @ waves.conj().T / 8) ** 2
    )
    spectra = (
        workloads.mvdr_spectrum(exact, cells, angles),
        workloads.music_spectrum(exact, cells, angles, 2),
    )
    short = waves[:, :5]
    for cell, mvdr, music in zip(cells, *spectra, strict=True):
        parts = [x[i : i + 5] for x in (cell, cell[::-1].conj()) for i in range(4)]
        covariance = np.mean([np.outer(x, x.conj()) for x in parts], 0)
        capon = 1 / np.einsum("ai,ij,aj->a", short.conj(), np.linalg.inv(covariance), short).real
        np.testing.assert_allclose(mvdr, capon, 2e-3)  # Ours has a small load on the diagonal.
        noise = np.linalg.eigh(covariance)[1][:, :3]
        np.testing.assert_allclose(music, 5 / (abs(short.conj() @ noise) ** 2).sum(1))


ANGLES = np.array([-20.0, 35.0])
STAGES = {
    "map": lambda x: workloads.range_doppler(exact, x).power,
    "beam": lambda x: workloads.beam_spectrum(exact, x[0], ANGLES),
    "mvdr": lambda x: workloads.mvdr_spectrum(exact, x[0], ANGLES),
    "music": lambda x: workloads.music_spectrum(exact, x[0], ANGLES, 2),
    "cfar": lambda x: workloads.cfar(
        exact, workloads.range_doppler(exact, x).power, 2, false_alarm_rate=0.3
    ),
}


@pytest.mark.parametrize("name", STAGES)
def test_the_stages_compile_batch_and_have_gradients(name):
    stage, frames = STAGES[name], bk.asarray(fmcw.noise((3, 12, 2, 10)))
    each = np.stack([stage(x) for x in frames]).astype(float)
    np.testing.assert_allclose(np.asarray(bk.compile(bk.vmap(stage))(frames), float), each, 1e-9)
    if name != "cfar":
        direction = bk.asarray(fmcw.noise((12, 2, 10), 1))

        def total(step):
            return stage(frames[0] + step * direction).sum()

        slope = float(bk.grad(total)(bk.asarray(0.0, dtype=bk.float64)))
        assert slope == pytest.approx(float(total(1e-6) - total(-1e-6)) / 2e-6, 1e-5)


@pytest.mark.skipif(not os.environ.get("BK_TEST_DATA"), reason="BK_TEST_DATA is not set")
@pytest.mark.parametrize("kind", ["os", "ca"])
def test_the_real_frame_has_the_published_peaks(kind):
    frame = np.load(Path(os.environ["BK_TEST_DATA"]) / "radar/fmcw_frame.npy")
    real = workloads.FmcwRadar(77.4201e9, 60e12, 2.5e6, 184e-6, transmitters=2)
    assert (real.range_bin(128), real.velocity_bin(128)) == pytest.approx(
        (0.048794, 0.082207), abs=1e-6
    )
    found = workloads.Detector(backend, real, cfar=kind)(frame)
    for doppler, distance, decibels in (
        (0, 107, 112.580),
        (7, 60, 107.907),
        (-6, 61, 101.553),
        (-10, 60, 100.778),
    ):
        assert 10 * np.log10(float(found.power[doppler, distance])) == pytest.approx(
            decibels, abs=1e-3
        )
        (target,) = [d for d in found.detections if abs(d.power_db - decibels) < 1e-3]
        assert (target.velocity / 0.082207, target.range / 0.048794) == pytest.approx(
            (doppler, distance), abs=0.5
        )


def spoiled(value):
    frame = fmcw.noise((16, 4, 32))
    frame[0, 2, 9] = value  # The window is 0 there.
    return frame


GOOD = spoiled(0)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (GOOD.real, {}, r"must be complex \(I \+ iQ\), but are real: float64\[16, 4, 32\]"),
        (GOOD[0], {}, r"must be \[chirps, channels, samples\].*complex128\[4, 32\]"),
        (GOOD[:, :0], {}, "not empty"),
        (spoiled(np.nan), {}, "sample 9 of chirp 0, channel 2 is NaN"),
        (spoiled(complex(1, np.inf)), {}, "sample 9 of chirp 0, channel 2 is infinite"),
        (GOOD * 1e25, {}, "too strong for float32"),
        (GOOD * 1e-25, {}, "too faint"),
        (GOOD[:3], {}, "hann keeps only 1 of 3 chirps"),
        (GOOD[:4, :, :4], {}, "4 range and 4 Doppler bins has no training cells"),
        (GOOD, {"training": 0}, "no training cells"),
        (fmcw.noise((128, 1, 128)), {"training": 50}, "limit of 1024 cells"),
        (fmcw.noise((1, 1025, 16)), {}, "1 to 1024 channels"),
        (GOOD, {"guard": (1, -1)}, "guard of 1 x -1 bins is negative"),
        (GOOD, {"false_alarm_rate": 0}, "false-alarm rate must be from"),
        (GOOD, {"rank": 1.5}, "rank must be above 0 and at most 1"),
        (GOOD, {"cfar": "go"}, "must be os .* or ca"),
        (GOOD, {"angles": "esprit"}, "beam, mvdr or music"),
        (GOOD, {"window": "han_"}, 'no window "han_"'),
        (GOOD, {"targets_per_cell": 0}, "from 1 to 8"),
        (GOOD, {"dynamic_range": np.nan}, "dynamic range must be positive"),
    ],
)
def test_a_bad_frame_or_option_is_named(frame, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        workloads.detect(backend, frame, radar, **options)


def test_a_bad_radar_or_operand_of_a_stage_is_named():
    def with_radar(**changed):
        return lambda: workloads.detect(
            backend, GOOD, workloads.FmcwRadar(**fmcw.SETTINGS | changed)
        )

    for call, message in [
        (with_radar(slope=0), "slope must be positive"),
        (with_radar(carrier=1e-30), "in Hz and seconds"),
        (with_radar(transmitters=3), "3 transmitters cannot share the 4 channels"),
        (lambda: workloads.range_doppler(backend, GOOD.real), "must be complex"),
        (lambda: workloads.range_doppler(backend, GOOD[0]), "chirps, channels, samples"),
        (lambda: workloads.cfar(backend, GOOD, 1), "power must be real"),
        (lambda: workloads.cfar(backend, ANGLES, 1), "Doppler bins, range bins"),
        (lambda: workloads.beam_spectrum(backend, GOOD.real, ANGLES), "cells must be complex"),
        (lambda: workloads.mvdr_spectrum(backend, GOOD, 3.0), "a vector of angles"),
        (lambda: workloads.music_spectrum(backend, GOOD, ANGLES, 17), "1 to 16 sources"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()


def test_the_manuals_example(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/python/radar_targets.py")
    rows = [line.split()[::2] for line in capsys.readouterr().out.splitlines()]
    expected = [[12.3, 3.1, -20], [12.3, 3.1, 10], [27.5, -4.6, 35], [40, 0.8, -5]]
    assert sorted([float(word) for word in row] for row in rows) == expected


def test_a_target_in_the_last_range_bin_is_not_put_at_zero():
    targets = [(127.6 * METRES, 2.0, 10, 1)]
    assert_found(workloads.detect(backend, made(targets, 50), radar), targets, 1)

"""Radar images, against the defining sum and on real echoes."""

import os
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.signal

import bktensor as bk
from bktensor import workloads

LIGHT = 299_792_458
backend = bk.backend("cpu", "float32")
DATA = Path(os.environ.get("BK_TEST_DATA", "absent")) / "radar"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="BK_TEST_DATA is not set")


def flight(pulses=48, count=40, targets=((1.5, -2.0, 1), (-3.0, 2.5, 0.7), (0.0, 0.5, 0.5))):
    azimuth = np.radians(np.linspace(-1, 1, pulses))
    positions = 7000 * np.stack([np.cos(azimuth), np.sin(azimuth), np.ones(pulses)], 1)
    members = {
        "frequencies": np.linspace(9.5e9, 9.8e9, count),
        "positions": positions,
        "reference_ranges": np.linalg.norm(positions, axis=1),
    }
    members["samples"] = sum(a * turns(members, x, y).conj() for x, y, a in targets)
    return members


def turns(members, x, y):
    ranges = np.linalg.norm(members["positions"] - [x, y, 0], axis=1) - members["reference_ranges"]
    return np.exp(4j * np.pi * ranges[:, None] * members["frequencies"] / LIGHT)


def defining_sum(members, size, spacing):
    axis = (np.arange(size) - size // 2) * spacing
    return np.array(
        [[np.mean(members["samples"] * turns(members, x, y)) for x in axis] for y in axis]
    )


def image_of(members, *grid, **options):
    return workloads.form_image(
        backend, workloads.PhaseHistory(backend, **members), *grid, **options
    )


def assert_within_a_hundredth(found, expected):
    np.testing.assert_allclose(np.asarray(found), expected, 0, 0.01 * abs(expected).max())


@pytest.mark.parametrize(
    ("pulses", "count", "size"), [(48, 40, 20), (1, 1, 1), (3, 2, 7), (9, 55, 8)]
)
def test_the_defining_sum(pulses, count, size):
    members = flight(pulses, count)
    assert_within_a_hundredth(image_of(members, size, 0.5).image, defining_sum(members, size, 0.5))


def test_frequencies_may_fall():
    members = flight()
    falling = members | {
        "frequencies": members["frequencies"][::-1],
        "samples": members["samples"][:, ::-1],
    }
    assert_within_a_hundredth(image_of(falling, 12, 0.5).image, defining_sum(members, 12, 0.5))


@pytest.mark.parametrize("edge", [0, -1])
def test_each_frequency_alone_is_right_to_a_hundredth(edge):
    # With 111 frequencies the profiles have the fewest bins for each that they ever do.
    members = flight(1, 111) | {"samples": np.eye(111, dtype=complex)[[edge]]}
    assert_within_a_hundredth(
        image_of(members, 30, 0.0137).image, defining_sum(members, 30, 0.0137)
    )


def test_a_window_tapers_both_axes_and_keeps_a_peak():
    members = flight()
    weights = np.outer(*(scipy.signal.get_window(("kaiser", 5), n, False) for n in (48, 40)))
    tapered = members | {"samples": members["samples"] * weights / weights.mean()}
    assert_within_a_hundredth(
        image_of(members, 16, 0.5, window=("kaiser", 5)).image, defining_sum(tapered, 16, 0.5)
    )


def test_a_window_refuses_pulses_that_are_out_of_order():
    swapped = {k: v if k == "frequencies" else np.roll(v, 20, 0) for k, v in flight().items()}
    with pytest.raises(ValueError, match="leaps back at pulse 20"):
        image_of(swapped, 4, window="hann")


def blurred(members, error):
    return members | {"samples": members["samples"] * np.exp(1j * error)[:, None]}


def test_autofocus_finds_a_smooth_phase_error():
    members, time = flight(), np.linspace(-1, 1, 48)
    # The image spans all of the 30 m across that these pulses tell apart. With less, or without a
    # window, rough phases lower the entropy further by moving power out of it.
    grid = {"size": 120, "spacing": 0.25, "window": "hamming"}
    error = 4 * time**2 + 1.5 * np.cos(7 * time)
    found = image_of(blurred(members, error), **grid, autofocus=True)
    clean = image_of(members, **grid).entropy
    assert found.initial_entropy > 1.1 * clean
    assert found.entropy < 1.01 * clean
    left = np.unwrap(np.asarray(found.phases) + error)
    assert np.std(scipy.signal.detrend(left)) < 0.15


def test_progress_can_stop_the_work():
    def stop(share, entropy):
        raise KeyError(share)

    with pytest.raises(KeyError):
        image_of(flight(), 8, progress=stop)


def test_the_made_scene_has_a_reflector_at_each_corner():
    image = workloads.form_image(backend, workloads.made_phase_history(backend), 3, 40).image
    np.testing.assert_allclose(np.asarray(image)[::2, ::2], 1, atol=0.02)


def test_the_example(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/python/radar_autofocus.py"))
    before, after = map(float, re.findall(r"\d+\.\d+", capsys.readouterr().out))
    assert after < before - 0.3


def save_as_gotcha(path, members, **options):
    x, y, z = members["positions"].T
    fields = {
        "fp": members["samples"].T,
        "freq": members["frequencies"][:, None],
        "r0": members["reference_ranges"],
    }
    scipy.io.savemat(path, {"data": fields | {"x": x, "y": y, "z": z, "note": "text"}}, **options)


def test_files_of_both_kinds_are_joined(tmp_path):
    members = flight()
    first, second = (
        {k: v if k == "frequencies" else v[part] for k, v in members.items()}
        for part in (np.s_[:20], np.s_[20:])
    )
    np.savez(tmp_path / "a.npz", **first)
    save_as_gotcha(tmp_path / "b.MAT", second, do_compression=True, appendmat=False)
    history = workloads.load_phase_history(backend, [tmp_path / "a.npz", tmp_path / "b.MAT"])
    for name, expected in members.items():
        np.testing.assert_array_equal(np.asarray(getattr(history, name)), expected)
    np.savez(tmp_path / "c.npz", **second | {"frequencies": members["frequencies"] + 1e6})
    with pytest.raises(
        bk.FileError, match=r"c\.npz: its frequencies differ from those of .*a\.npz"
    ):
        workloads.load_phase_history(backend, [tmp_path / "a.npz", tmp_path / "c.npz"])


def with_entry(values, place, value):
    changed = values.copy()
    changed[place] = value
    return changed


GOOD = flight(6, 5)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("positions", None, 'there is no member "positions"'),
        ("samples", GOOD["samples"].real, "samples must be complex"),
        ("samples", GOOD["samples"].T, r"frequencies must have the shape \[6\]"),
        ("samples", GOOD["samples"][:0], "not empty"),
        ("positions", GOOD["positions"].T, r"positions must have the shape \[6, 3\]"),
        ("reference_ranges", GOOD["reference_ranges"] + 0j, "reference_ranges must be real"),
        (
            "samples",
            with_entry(GOOD["samples"], (4, 2), np.nan),
            r"samples has NaN, first at \[4, 2\]",
        ),
        ("positions", with_entry(GOOD["positions"], (1, 0), np.inf), "positions has an infinity"),
        ("frequencies", with_entry(GOOD["frequencies"], 3, 9.726e9), "not evenly spaced: number 3"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, value, message):
    np.savez(
        tmp_path / "bad.npz", **{k: v for k, v in (GOOD | {name: value}).items() if v is not None}
    )
    with pytest.raises(bk.FileError, match=r"bad\.npz: .*" + message):
        workloads.load_phase_history(backend, tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("scale", "options", "message"),
    [
        (0, {}, "all samples are 0"),
        (1e40, {}, "too large for float32"),
        (1, {"size": 0}, "a size from 1 to 16384"),
        (1, {"spacing": -1}, "a spacing above 0"),
        (1, {"window": "none"}, 'no window "none"'),
    ],
)
def test_bad_arguments_are_refused(scale, options, message):
    with pytest.raises(ValueError, match=message):
        image_of(GOOD | {"samples": GOOD["samples"] * scale}, **options)


@needs_data
def test_the_car_park():
    history = workloads.load_phase_history(backend, sorted(DATA.glob("*.mat")))
    joined = np.load(DATA / "gotcha.npz")
    for name in joined:
        np.testing.assert_array_equal(np.asarray(getattr(history, name)), joined[name])
    found = workloads.form_image(backend, history)
    image = np.asarray(found.image)
    sums = {
        (-15.6, 21.6): 8.029875e-05 + 3.517529e-04j,
        (0, 0): 6.844311e-07 - 3.067227e-07j,
        (10, -20): 4.534135e-07 - 1.558370e-06j,
        (-30, 40): -8.556030e-07 + 6.923713e-07j,
    }
    for (x, y), expected in sums.items():
        assert abs(image[256 + round(5 * y), 256 + round(5 * x)] - expected) < 0.001 * 3.6e-4
    assert np.unravel_index(abs(image).argmax(), image.shape) == (256 + 108, 256 - 78)
    assert found.entropy == pytest.approx(9.115, abs=0.003)


@needs_data
def test_autofocus_on_the_car_park():
    members, time = dict(np.load(DATA / "gotcha.npz")), np.linspace(-1, 1, 469)
    found = image_of(
        blurred(members, 5 * time**2 + 3 * np.sin(3 * np.pi * time)), 160, 0.3, autofocus=True
    )
    clean = image_of(members, 160, 0.3).entropy
    assert found.initial_entropy > 1.15 * clean
    # It may do better, since the recording has a small phase error of its own.
    assert found.entropy < 1.01 * clean

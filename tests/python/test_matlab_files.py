"""MATLAB's files, as SciPy writes them."""

import itertools

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import bktensor as bk

VALUES = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize("compressed", [False, True])
def test_arrays_keep_their_shapes_and_dtypes(tmp_path, compressed):
    arrays = {f"of_{code}": VALUES.astype(code) for code in "bBhHiIlLfd"}
    arrays |= {f"complex_{code}": (VALUES * (1 - 2j)).astype(code) for code in "FD"}
    arrays |= {"mask": VALUES > 7, "empty": np.zeros((0, 3))}
    scipy.io.savemat(tmp_path / "a.mat", arrays, do_compression=compressed)
    found = bk.load_mat(tmp_path / "a.mat")
    assert set(found) == set(arrays)
    for name, expected in arrays.items():
        np.testing.assert_array_equal(np.asarray(found[name]), expected, strict=True)


def test_structs_are_opened_and_the_rest_is_skipped(tmp_path):
    others = {"text": "words", "sparse": scipy.sparse.eye(2), "cells": np.array([1, "a"], object)}
    scipy.io.savemat(
        tmp_path / "a.mat", {"run": {"gain": 2.5, "inner": {"x": [1.0, 2.0]}}} | others
    )
    with pytest.warns(UserWarning, match="is left out") as warnings:
        found = bk.load_mat(tmp_path / "a.mat")
    assert len(warnings) == len(others)
    assert {k: v.tolist() for k, v in found.items()} == {
        "run.gain": [[2.5]],
        "run.inner.x": [[1, 2]],
    }


@pytest.mark.parametrize("compressed", [False, True])
def test_a_file_that_is_cut_short_is_refused(tmp_path, compressed):
    path, draws = tmp_path / "a.mat", np.random.default_rng(1)
    scipy.io.savemat(
        path,
        {"data": {"a": draws.random((9, 9)), "b": draws.random((9, 9)) * 1j}},
        do_compression=compressed,
    )
    whole = path.read_bytes()
    for length in range(136, len(whole) - 8, 37):
        path.write_bytes(whole[:length])
        with pytest.raises(bk.FileError, match=r"a\.mat: it is damaged or cut short"):
            bk.load_mat(path)


def test_a_file_of_version_4_is_read_only_if_it_is_whole(tmp_path):
    path, arrays = tmp_path / "a.mat", {"a": np.eye(9, dtype="i2"), "b": np.eye(9) * 1j}
    scipy.io.savemat(path, arrays, format="4")
    whole = path.read_bytes()
    np.testing.assert_array_equal(bk.load_mat(path)["b"], arrays["b"])
    for length in range(30, len(whole), 31):
        path.write_bytes(whole[:length])
        with pytest.raises(bk.FileError, match=r"a\.mat: it is damaged or cut short"):
            bk.load_mat(path)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text.mat").write_text("1 2 3\n" * 100)
    with pytest.raises(bk.FileError, match="not in MATLAB's format"):
        bk.load_mat(tmp_path / "text.mat")
    with pytest.raises(bk.FileError, match=r"absent\.mat"):
        bk.load_mat(tmp_path / "absent.mat")


@pytest.mark.filterwarnings("ignore:load_mat")
def test_a_damaged_header_is_refused_or_read(tmp_path):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {"data": {"a": np.eye(2), "inner": {"b": [1j]}}})
    whole, refused = path.read_bytes(), 0
    for place, byte in itertools.product(range(128, len(whole)), [0, 0x7F]):
        path.write_bytes(whole[:place] + bytes([byte]) + whole[place + 1 :])
        try:
            bk.load_mat(path)
        except (bk.FileError, MemoryError):
            refused += 1
    assert refused > 20

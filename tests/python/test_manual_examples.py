"""The manual's sessions of Python, and the examples that draw its gallery."""

import doctest
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import scipy.stats

ROOT = Path(__file__).parents[2]
SESSIONS = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"^```pycon\n(.*?)^```", page.read_text(), re.M | re.S))
}


@pytest.mark.parametrize("page", SESSIONS)
def test_each_session_prints_what_its_page_shows(page):
    session = doctest.DocTestParser().get_doctest(SESSIONS[page], {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert attempted > 0 and failed == 0


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """Runs an example, and gives its variables."""

    def run(name):
        picture = tmp_path / "picture.png"
        monkeypatch.setattr(sys, "argv", [name, str(picture)])
        found = runpy.run_path(str(ROOT / "examples/python" / name))
        assert picture.read_bytes().startswith(b"\x89PNG")
        return found

    return run


def test_the_spectrogram_is_scipys(drawn):
    found = drawn("spectrogram.py")
    taps = scipy.signal.firwin(101, [450, 750], pass_zero=False, fs=8000)
    _, _, spectra = scipy.signal.stft(scipy.signal.lfilter(taps, 1, found["recording"]), fs=8000)
    np.testing.assert_allclose(found["spectra"], spectra, atol=1e-6)


def test_the_gaussian_process_finds_the_noise_and_covers_the_truth(drawn):
    found = drawn("gp_prediction.py")
    assert float(found["best"]["noise"]) == pytest.approx(0.2, abs=0.05)
    truth = np.sin(1.5 * np.linspace(0, 10, 200))
    assert np.all(abs(found["mean"] - truth) < 3 * found["sd"])
    assert found["sd"][110] > 2 * found["sd"][40]


def test_the_new_texture_has_ridges_in_other_places(drawn):
    found = drawn("texture.py")
    target, made = np.ravel(found["target"]), np.ravel(found["made"].image)
    # Gaussian noise has no skew, whatever its spectrum.
    assert scipy.stats.skew(made) == pytest.approx(scipy.stats.skew(target), rel=0.3)
    assert abs(np.corrcoef(target, made)[0, 1]) < 0.3

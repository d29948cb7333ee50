import csv
import gc

import numpy as np
import pytest

import bktensor as bk

pytestmark = pytest.mark.filterwarnings("ignore:sample_nuts")


@pytest.fixture
def trial(tmp_path):
    path = tmp_path / "trial.csv"
    path.write_text("Site;id;Dose\nZürich;10;1,5\nBern;9;-2\nZürich;10;0,1\n", encoding="utf-8")
    return path


def test_columns_are_numbers_or_labels(trial, device):
    table = bk.load_csv(trial, ["dose", "site", "id"], types={"id": "labels"}, device=device)
    assert repr(table) == 'Table(rows=3, "Dose": numbers, "Site": labels, "id": labels)'
    assert (table.rows, table.dropped_rows, table.lines, table.notes) == (3, 0, [2, 3, 4], [])
    dose, site, ids = table.columns
    assert (dose.name, dose.type, dose.cells) == ("Dose", "numbers", ["1,5", "-2", "0,1"])
    assert (dose.values.tolist(), dose.values.dtype) == ([1.5, -2, 0.1], bk.float64)
    assert dose.values.device.id == f"{device}:0"
    assert (site.labels, site.values.tolist()) == (["Bern", "Zürich"], [1, 0, 1])
    assert (ids.type, ids.labels) == ("labels", ["9", "10"])


def test_a_column_outlives_its_table(trial):
    by_name = bk.load_csv(trial, ["site"])["site"]
    (listed,) = bk.load_csv(trial, ["site"]).columns
    gc.collect()
    assert by_name.labels == listed.labels == ["Bern", "Zürich"]


def test_what_pythons_writer_saves_is_read_back_exactly(tmp_path):
    numbers = np.random.default_rng(1).standard_normal(50) * np.logspace(-200, 200, 50)
    labels = [f'a, "b"\n{i % 3}é' for i in range(50)]
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-16") as file:
        csv.writer(file).writerows([("x", "g"), *zip(numbers.tolist(), labels, strict=True)])
    table = bk.load_csv(tmp_path / "t.csv", ["x", "g"], encoding="UTF-16")
    np.testing.assert_array_equal(table["x"].values, numbers)
    assert [table["g"].labels[code] for code in table["g"].values.tolist()] == labels


def test_each_note_is_a_warning(tmp_path):
    (tmp_path / "t.csv").write_text("x,g\n1,a\nNA,b\n2,A\n")
    with pytest.warns(UserWarning) as caught:
        bk.load_csv(tmp_path / "t.csv", ["x", "g"])
    assert [str(warning.message) for warning in caught] == [
        "load_csv: dropped 1 of 3 rows for a missing value, the first on line 3",
        'load_csv: column "g": "A" and "a" are taken to differ',
    ]


def test_bad_tables_and_arguments_name_the_cause(trial):
    with pytest.raises(bk.FileError, match='csv:2: column "Site": "Zürich" is not a number'):
        bk.load_csv(trial, ["site"], types={"site": "numbers"})
    with pytest.raises(ValueError, match='"runes" is unknown'):
        bk.load_csv(trial, ["site"], encoding="runes")
    with pytest.raises(ValueError, match='"id", which is not in columns'):
        bk.load_csv(trial, ["site"], types={"id": "labels"})
    with pytest.raises(ValueError, match='numbers or labels, and not "text"'):
        bk.load_csv(trial, ["site"], types={"site": "text"})
    with pytest.raises(KeyError, match="names none of the columns"):
        bk.load_csv(trial, ["site"])["dose"]


@pytest.fixture(scope="module")
def samples():
    return bk.mcmc.sample_nuts(lambda x: -bk.sum(x * x), np.zeros(7), chains=2, warmup=20, draws=5)


def test_saved_draws_are_read_back_exactly(samples, tmp_path):
    paths = bk.mcmc.save_cmdstan_csv(tmp_path / "d.csv", samples, {"=z": (), "m": (2, 3)})
    assert paths == [tmp_path / "d_1.csv", tmp_path / "d_2.csv"]
    for chain, path in enumerate(paths):
        rows = list(csv.DictReader(path.read_text().splitlines()))
        saved = {name: [float(row[name]) for row in rows] for name in rows[0]}
        draws = np.asarray(samples.draws)[chain]
        assert saved["z"] == draws[:, 0].tolist()
        for i, j in np.ndindex(2, 3):
            assert saved[f"m.{i + 1}.{j + 1}"] == draws[:, 1:].reshape(5, 2, 3)[:, i, j].tolist()
        assert saved["lp__"] == samples.log_density[chain].tolist()
        assert saved["n_leapfrog__"] == samples.steps[chain].tolist()


def test_chains_left_by_a_longer_run_are_a_warning(samples, tmp_path):
    (tmp_path / "d_3.csv").write_text("old")
    with pytest.warns(RuntimeWarning, match=r"d_3\.csv and any later chains"):
        paths = bk.mcmc.save_cmdstan_csv(tmp_path / "d.csv", samples)
    assert paths[0].read_text().splitlines()[0].endswith(",theta.6,theta.7")


def test_variables_must_cover_a_draw(samples, tmp_path):
    with pytest.raises(ValueError, match="have 6 elements, and a draw has 7"):
        bk.mcmc.save_cmdstan_csv(tmp_path / "d.csv", samples, {"a": 6})
    with pytest.raises(TypeError, match="must map names to shapes"):
        bk.mcmc.save_cmdstan_csv(tmp_path / "d.csv", samples, {"a": "seven"})
    assert list(tmp_path.iterdir()) == []

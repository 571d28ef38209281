"""A data set that carries a paper's name has that paper's numbers and protocol, and counts once."""

from itertools import combinations

import numpy as np
import pytest

import hippo_stdp as hs
from hippo_stdp.errors import InputError
from hippo_stdp.io.measurements import data_sets


def triplet_change(pre_s, post_s):
    """The full all-to-all rule for visual cortex of Pfister & Gerstner 2006, as plain sums over earlier spikes."""

    def trace(now, spikes, tau_ms):
        return np.exp((spikes[spikes < now] - now) * 1e3 / tau_ms).sum()

    gain = sum(trace(t, pre_s, 16.8) * (5e-10 + 6.2e-3 * trace(t, post_s, 125)) for t in post_s)
    return gain - sum(trace(t, post_s, 33.7) * (7e-3 + 2.3e-4 * trace(t, pre_s, 101)) for t in pre_s)


def test_sjostrom_is_scored_on_the_real_trains_and_pfisters_error_on_his_own():
    board = hs.scoreboard("pfister2006_cortex", ["sjostrom2001", "sjostrom2001_pfister"])
    rows = board.tables["predictions"].query("data == 'sjostrom2001'")
    for row in rows.itertuples():
        trains, pairs = (50, 1) if row.frequency_hz == 0.1 else (15, 5)
        pre_s = np.add.outer(10 * np.arange(trains), np.arange(pairs) / row.frequency_hz).ravel()
        assert row.predicted == pytest.approx(triplet_change(pre_s, pre_s + row.dt_ms / 1e3), abs=1e-6)
    assert list(board.table.error) == pytest.approx([6.21, 0.342], rel=0.002)
    assert board.table.fitted.all()


def test_no_measurement_is_in_all_twice():
    assert not any(first.overlaps(second) for first, second in combinations(data_sets("all"), 2))
    assert [each.name for each in data_sets("sjostrom2001")] == ["sjostrom2001"]


def test_a_fit_neither_uses_measurements_twice_nor_is_tested_on_its_own():
    with pytest.raises(InputError, match="sjostrom2001 and sjostrom2001_pfister hold the same measurements"):
        hs.fit("pair", ["all", "sjostrom2001_pfister"])
    with pytest.raises(InputError, match="test data are the data being fitted"):
        hs.fit("pair", "sjostrom2001", test="sjostrom2001_pfister")
    fit = hs.fit("pair", "sjostrom2001_pfister", test=["sjostrom2001", "markram1997"], free="a_plus", effort=0.01)
    assert list(fit.tables["errors"].data) == ["sjostrom2001_pfister", "markram1997"]


def test_mishra_has_the_values_of_table_1():
    points = data_sets("mishra2016")[0].points.set_index("dt_ms")
    assert list(100 + 100 * points.change[[10, -10]]) == pytest.approx([178.0, 159.3])
    assert list(100 * points["sem"][[10, -10]]) == pytest.approx([22.1, 11.5])


def test_wittenbergs_pairings_are_at_5_hz():
    single, doublet, brief = data_sets("wittenberg2006")
    assert {*single.points.frequency_hz, *doublet.points.frequency_hz, *brief.points.frequency_hz} == {5}
    assert single.points.repeats.between(70, 100).all()


def test_the_groups_part_the_shipped_sets():
    groups = {name: {each.name for each in data_sets(name)} for name in ("ca3_ca3", "ca3_ca1", "culture", "cortex")}
    assert sorted(name for names in groups.values() for name in names) == sorted(each.name for each in data_sets())
    assert groups["ca3_ca3"] == {"mishra2016"} and groups["culture"] == {"wang2005", "bi_poo1998"}
    assert groups["cortex"] == {each.name for each in data_sets() if "cortex" in dict(_facts(each))["Tissue"]}
    assert {each.name for each in data_sets("Hippocampus")} == groups["ca3_ca3"] | groups["ca3_ca1"] | groups["culture"]
    assert len(data_sets(["cortex", "all", "sjostrom2001_full"])) == len(data_sets())
    with pytest.raises(InputError, match="Did you mean hippocampus"):
        data_sets("hipocampus")


def _facts(data):
    return (line.split(": ", 1) for line in data.about)


@pytest.mark.parametrize(("study", "rows"), [("sjostrom2001", 16), ("markram1997", 8)])
def test_a_full_set_has_each_protocol_once(study, rows):
    sets = data_sets(f"{study}_full")
    assert {each.study for each in sets} == {study}
    protocols = [pair for each in sets for pair in zip(each.points.dt_ms, each.points.frequency_hz, strict=True)]
    assert len(protocols) == len(set(protocols)) == rows


def test_an_own_file_is_its_own_study_unless_it_names_one(tmp_path):
    rows = "dt_ms,change\n10,0.2\n"
    (tmp_path / "plain.csv").write_text(rows)
    (tmp_path / "named.csv").write_text(f"# study: Our slices\n# Synapse: CA3 to CA1\n{rows}")
    plain, named = data_sets([tmp_path / "plain.csv", tmp_path / "named.csv"])
    assert [(each.study, each.synapse) for each in (plain, named)] == [("plain", ""), ("Our slices", "ca3_ca1")]
    given = hs.read_measurements(tmp_path / "named.csv", study="other", synapse="mossy fibre")
    assert (given.study, given.synapse) == ("other", "mossy fibre")
    with pytest.raises(InputError, match="study must be a name"):
        hs.read_measurements(tmp_path / "plain.csv", study=3)

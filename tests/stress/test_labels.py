"""A label stays text in figures, notebooks and spreadsheets."""

import csv

import pandas as pd

import hippo_stdp as hs

LABELS = ["=HYPERLINK(1)", "<script>alert(1)</script>", r"$\nonsense{$", "../a; touch b"]


def test_labels_of_rules_and_units(tmp_path):
    spikes = pd.DataFrame({"unit": LABELS * 2, "time_s": [0.01 * k for k in range(8)]})
    rules = {label: hs.PairSTDP(a_plus=0.01 * k) for k, label in enumerate(LABELS, 1)}
    report = hs.predict(rules, LABELS[1], LABELS[2], spikes=spikes)
    assert "&lt;script&gt;" in report._repr_html_()
    assert "<script>" not in report._repr_html_()
    report.save(tmp_path / "out")
    assert hs.load(tmp_path / "out").rules == LABELS
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for file in tmp_path.glob("out/*.csv"):
        with file.open(newline="", encoding="utf-8") as text:
            assert not any(cell.startswith("=") for row in csv.reader(text) for cell in row)

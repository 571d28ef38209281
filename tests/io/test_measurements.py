import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from hippo_stdp.errors import InputError
from hippo_stdp.io.measurements import FOLDER, SHIPPED, SIMPLIFIED, data_sets
from hippo_stdp.models.presets import PRESETS


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "mine.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        (only,) = data_sets(tmp_path / "mine.csv")
        return only

    return read


def test_a_row_of_totals_is_no_measurement(read):
    with pytest.raises(InputError, match="line 4: 'Total' looks like a summary"):
        read("label,dt_ms,change\na,-10,-0.2\nb,15,0.3\nTotal,5,0.1\n")
    with pytest.raises(InputError, match="line 3: 'SEM' looks like a summary"):
        read("label,dt_ms,change\na,-10,-0.2\nSEM,5,0.1\nb,15,0.3\n")
    assert len(read("label,dt_ms,change\nmean,-10,-0.2\nmean,15,0.3\n").points) == 2


@pytest.mark.parametrize(
    ("title", "other"),
    [
        ("", "EPSP change"),
        ("", "Normalized slope"),
        ("", "SEM (% of baseline)"),
        ("", "No. of cells"),
        ("Normalized EPSP, dt (ms), frequency, repeats, n\n", "age"),
    ],
)
def test_a_plain_name_wins_and_the_other_column_is_named(read, title, other):
    data = read(f"{title}dt (ms),{other},ratio,sem\n10,9,1.25,0.05\n-10,7,0.8,0.04\n")
    assert data.points[["change", "sem"]].to_numpy().ravel() == pytest.approx([0.25, 0.05, -0.2, 0.04])
    assert f"Not used: {other!r}." in data.notes


def test_a_second_header_does_not_hide_the_rows_above_it(read):
    with pytest.raises(InputError, match="line 5"):
        read("dt_ms,change\n# control\n10,0.2\n-10,-0.1\ndt_ms,change\n20,0.1\n-20,-0.05\n")


def test_pairs_beside_a_number_of_pairings_is_doubtful(read):
    assert read("dt_ms,change,pairs\n10,0.2,7\n").points.repeats[0] == 7
    with pytest.raises(InputError, match="mean the same"):
        read("dt_ms,change,Number of pairings,pairs\n10,0.2,60,7\n")


def test_doubtful_percentages_of_baseline(read):
    with pytest.raises(InputError, match="mean the same"):
        read("dt_ms,EPSP (% of baseline),Slope change (%)\n10,125,3\n")
    with pytest.raises(InputError, match="seem to be fractions"):
        read("dt_ms,EPSP (% of baseline)\n10,1.25\n-10,0.8\n")


def test_every_shipped_set_has_its_credit_and_assumes_nothing_unsaid():
    assert {file.stem for file in FOLDER.iterdir()} == {*SHIPPED, *SIMPLIFIED, "milstein2021_kernel"}
    assert [len(each.points) for each in data_sets()] == [
        10,
        7,
        4,
        5,
        13,
        42,
        25,
        32,
        18,
        9,
        4,
        6,
        10,
        7,
        6,
        1,
        4,
        16,
        5,
    ]
    for each in data_sets(["all", *SIMPLIFIED]):
        assert {"Credit", "Read in", "Protocol"} <= {line.partition(":")[0] for line in each.about}
        assert "Assumed" not in " ".join(each.notes)
    named = {name.strip() for rule in PRESETS.values() for name in rule.fitted_on.split(",")}
    assert named - {""} <= {*SHIPPED, *SIMPLIFIED}


@pytest.mark.parametrize(
    "text",
    [
        "dt_ms,change,sem\n10,0.25,0.05\n-7.5,-0.17,0.04\n",
        "\ufeffMy slices, 2024\r\n\r\nDT (ms);Change;SEM;\r\n10;0,25;0,05;\r\n;;;\r\n-7,5;-0,17;0,04;\r\n",
        "dt\tchange\tsem\nms\t%\t%\n10\t25\t5\n\N{MINUS SIGN}7.5\t-17\t4",
        "# dt_s change sem\n1e-2 2.5e-1 5e-2\n-7.5e-3 -1.7e-1 4e-2\n",
        "% change,Δt [ms],SEM\n25,+10,5\n-17,-7.5,4\n",
        "dt_ms,change,sem\n10,25%,5%\n20,NaN,\n-7.5,-17 %,4 %\n",
        'pre_ms,post_ms,ratio,sd,n,notes\n0,10,1.25,0.1,4,"good, mostly"\n7.5,0,0.83,0.12,9,\n',
    ],
)
def test_one_table_as_people_write_it(read, text):
    data = read(text)
    np.testing.assert_allclose(data.points[["dt_ms", "change", "sem"]], [[10, 0.25, 0.05], [-7.5, -0.17, 0.04]])
    np.testing.assert_allclose(data.inductions[1].post_s - data.inductions[1].pre_s, [-0.0075] * 60)
    assert {"Assumed repeats = 60.", "Assumed frequency_hz = 1.", "dt is read as t_post - t_pre."} <= set(data.notes)


def test_trains_bursts_pathways_and_dataframes(read):
    (trains,) = read("pre_ms,post_ms,frequency_hz,repeats,trains,train_interval_s,change\n0,15 5,10,2,2,4,0").inductions
    np.testing.assert_allclose(trains.pre_s, [0, 0.1, 4, 4.1])
    np.testing.assert_allclose(trains.post_s[:5], [0.005, 0.015, 0.105, 0.115, 4.005])
    pathway = read("rearing,frequency_hz,change,error\nlight,20,0.1,0.02")
    assert (pathway.inductions[0].post_rate_hz, len(pathway.inductions[0].post_s)) == (20, 0)
    assert "fire at random" in " ".join(pathway.notes)
    assert read("clamp_mv,change\n-30,0.1").inductions[0].clamp_v == pytest.approx(-0.03)
    (frame,) = data_sets(pd.DataFrame({"pre_ms": [[0, 10]], "post_ms": 5, "repeats": 1, "change": 0.1}))
    np.testing.assert_allclose(frame.inductions[0].pre_s, [0, 0.01])


def test_missing_errors(read):
    some = read("dt_ms,change,sem\n1,0,0.1\n2,0,0.3\n3,0,0\n4,0,")
    assert list(some.points["sem"]) == pytest.approx([0.1, 0.3, 0.2, 0.2])
    dt = np.linspace(-100, 100, 800)
    change = 0.5 * np.sign(dt) * np.exp(-np.abs(dt) / 50) + np.random.default_rng(0).normal(0, 0.05, len(dt))
    (none,) = data_sets(pd.DataFrame({"dt_ms": dt, "repeats": 1, "change": change}).sample(frac=1, random_state=0))
    assert none.points["sem"][0] == pytest.approx(0.05, rel=0.1)
    assert not none.has_errors and "scatter of neighbouring points" in none.notes[-1]


def test_doubtful_conventions_are_pointed_out(read):
    assert "Check its sign" in " ".join(read("dt_ms,change\n-10,0.3\n10,-0.2").notes)
    assert "name the column ratio" in " ".join(read("dt_ms,change\n-10,0.8\n10,0.9").notes)


def test_a_copy_of_shipped_data_is_known_for_what_it_is(read):
    assert read((FOLDER / "wang2005.csv").read_text(encoding="utf-8")).trained("sjostrom2001, wang2005")
    assert not read("dt_ms,change\n10,0.25").trained("wang2005")
    one, other = (data_sets(pd.DataFrame({"dt_ms": [10], "change": change}))[0] for change in (0.1, 0.2))
    assert one.trained(one.name) and not other.trained(one.name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header with a column named change"),
        ("dt_ms,change\n", "has 0 rows"),
        ("dt_ms,change\n" + "1,0\n" * 2001, "Give 1 to 2,000 rows"),
        ("dt_ms,change\n10,0.2".encode("utf-16-le"), "not UTF-8"),
        ("dt,change\n10,0.2", "'dt' needs a unit"),
        ("lag,frequency_hz,change\n10,1,0.2", "'lag' is not a name"),
        ("dt_ms,change\n10,25", "line 2: change is 25, .* change_percent"),
        ("dt_ms,change\n10,-1.5", "more than the whole"),
        ("dt_ms,change,sem\n10,0.25,5", "sem_percent"),
        ("dt_ms,change_percent,sem\n10,25,0.05", "looks like a fraction"),
        ("dt_ms,change\n10,25%\n20,0.1", "line 3: .* other rows have a % sign"),
        ("dt_ms,change\n10,0.1\n20,#DIV/0!", "line 3: '#DIV/0!' in change is not a number"),
        ("dt_ms,change\n10,inf", "must be finite"),
        ("dt_ms,change\n10,0,25", "line 2: column 3 has a value but no name"),
        ("dt_ms,change\n10,0.1\n,0.2", "line 3: it has no spike times"),
        ("dt_ms,change,sem\n10,0.1,-0.1", "0 or more"),
        ("dt_ms,change,sd\n10,0.1,0.1", "n is missing"),
        ("dt_ms,change,dw\n10,0.1,0.1", "mean the same"),
        ("dt_ms,repeats,change\n10,2.5,0.1", "a whole number"),
        ("dt_ms,frequency_hz,change\n10,20,0.1\n-10,,0.1", "line 3: frequency_hz is empty"),
        ("dt_ms,frequency_hz,change\n10,0,0.1", "from 0.001 to 1000"),
        ("dt_ms,repeats,trains,frequency_hz,change\n10,100000,100,1000,0.1", "the limit is 1,000,000"),
        ('pre_ms,post_ms,change\n"0,10",5,0.1', "spaces between times"),
        ("pre_ms,post_ms,change\n0 0,5,0.1", "line 2: .* twice at one instant"),
        ("pre_ms,post_ms,dt_ms,change\n0,5,-5,0.1", "is not t_post - t_pre"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_read_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_names():
    assert [each.name for each in data_sets("Kirkwood1996")] == ["kirkwood1996_light", "kirkwood1996_dark"]
    with pytest.raises(InputError, match="Did you mean wang2005"):
        data_sets("wang2006")


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("EPSP (% of baseline),SEM", "97,5"),
        ("fEPSP slope (% baseline),SEM (% of baseline)", "97,5"),
        ("% of control,SEM", "97,5"),
        ("ratio_percent,sem", "97,5"),
        ("Normalized EPSP,SEM", "0.97,0.05"),
        ("Normalised EPSC amplitude (%),SEM", "97,5"),
        ("Change from baseline (%),SEM", "-3,5"),
        ("Change (%),SEM,Normalized slope,Normalized amplitude", "-3,5,2,3"),
    ],
)
def test_names_that_say_what_no_change_is(read, names, cells):
    points = read(f"dt_ms,No. of pairings,{names}\n10,100,{cells}\n").points
    np.testing.assert_allclose(points[["repeats", "change", "sem"]], [[100, -0.03, 0.05]])


@pytest.mark.parametrize("name", ["LTP (%)", "Change (% of baseline)", "EPSP (%)", "change"])
def test_names_that_do_not_are_offered_both_meanings(read, name):
    with pytest.raises(InputError, match=r"--column change_percent=.* --column ratio_percent=") as caught:
        read(f"My slices, 2026\ndt (ms),{name},SEM\n10,97,5\n")
    assert name == "change" or f"It has 'dt (ms)', '{name}', 'SEM'." in str(caught.value)


def workbook(path, sheets, number_format="General"):
    """Tables from row 3 on, below a title, with the format on all but their first column."""
    old = path.suffix == ".xls"
    book = xlwt.Workbook() if old else openpyxl.Workbook()
    for name, table in sheets.items():
        sheet = book.add_sheet(name) if old else book.create_sheet(name)
        for (row, column), value in np.ndenumerate(np.array([["Slices,\n2026", "", ""], [""] * 3, *table], object)):
            shown = number_format if column else "General"
            if old:
                sheet.write(row, column, value, xlwt.easyxf(num_format_str=shown))
            else:
                sheet.cell(row + 1, column + 1, value).number_format = shown
    book.save(path)
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".xls"])
@pytest.mark.parametrize(
    ("name", "cells", "number_format"),
    [
        ("Change (%)", [25, 5], "General"),
        ("Change (%)", [0.25, 0.05], "0%"),
        ("Change (%)", [25, 5], '0"%"'),
        ("change", [0.25, 0.05], "0.0%"),
        ("EPSP (% of baseline)", [1.25, 0.05], "0%"),
    ],
)
def test_a_workbook_is_read_as_it_is_shown(tmp_path, suffix, name, cells, number_format):
    path = workbook(tmp_path / f"mine{suffix}", {"data": [["Δt (ms)", name, "SEM"], [-10, *cells]]}, number_format)
    (data,) = data_sets(path)
    np.testing.assert_allclose(data.points[["dt_ms", "change", "sem"]], [[-10, 0.25, 0.05]])
    assert (data.name, data.about) == ("mine", ("Slices, 2026",))


def test_sheets_are_picked_by_name_and_faults_are_named_by_row(tmp_path):
    cells = {"Control": 0.4, "APV": 0.02, "Typo": "big", "Formula": "=1/4"}
    sheets = {name: [["dt_ms", "change", "sem"], [10, cell, 0.1]] for name, cell in cells.items()}
    path = workbook(tmp_path / "a.xlsx", sheets)
    found = data_sets([f"{path}:Control", f"{path}:APV"])
    assert {each.name: each.points.change[0] for each in found} == {"a Control": 0.4, "a APV": 0.02}
    for given, message in (
        (path, '"a.xlsx:SHEET": Control, APV'),
        (f"{path}:Typo", "row 4: 'big' in change is not a number"),
        (f"{path}:Formula", "row 4: a formula has no saved value"),
        (f"{path}:Sheet", "no header"),
        (tmp_path / "absent.xlsx", "Cannot read"),
    ):
        with pytest.raises(InputError, match=message):
            data_sets(given)


def test_a_row_of_units_may_repeat_a_names_per_cent(read):
    assert read("dt,EPSP (% of baseline)\nms,%\n10,97\n").points.change[0] == pytest.approx(-0.03)

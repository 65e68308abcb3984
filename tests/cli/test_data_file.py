import bz2
import gzip
import lzma
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import dump_svmlight_file

import ader_nb as an
from ader_nb.cli import main
from ader_nb.cli.study_file import StudyFile

CLEAN = """day,wind,température,load
2020-01-01,0.5,-1.25,0.1
2020-01-02,0.30000000000000004,2,0.7
2020-01-03,1e-3,0,-0.2
"""
HEAD, BODY = CLEAN.split("\n", 1)
BACKWARDS = "\n".join([HEAD, *BODY.splitlines()[::-1]])
LIBSVM = "0.1 1:0.5 2:-1.25\n0.7 1:0.30000000000000004 2:2\n-0.2 1:1e-3\n"
FEATURES, TARGETS = np.array([[0.5, -1.25], [0.1 + 0.2, 2], [1e-3, 0]]), np.array([0.1, 0.7, -0.2])
EXPECTED = an.Replay(an.Ball(2), an.SquaredLoss(), FEATURES, TARGETS)
NAMED = 'features = ["wind", "Température"]\ntargets = "load"'
SPREADSHEET = "\ufeffLoad by day;;;;\r\n;;;;\r\n" + "".join(
    line.replace(",", ";").replace(".", ",") + ";\r\n;;;;\r\n" for line in CLEAN.splitlines()
)


def study(content=None, keys="", columns=NAMED, name="data.csv", more=""):
    """Write a study file, and its data, in a folder that is not the working one."""
    (folder := Path("study")).mkdir(exist_ok=True)
    if content is not None:
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    (folder / "study.toml").write_text(
        f'learners = "OGD"\n[environment]\npart = "Replay"\ndomain = {{ part = "Ball", dim = 2 }}\n'
        f'loss = "SquaredLoss"\n{columns}\n[environment.data]\nfile = "{name}"\n{keys}\n{more}',
        encoding="utf-8",
    )
    return folder / "study.toml"


def environment(*args, **keywords):
    return StudyFile(study(*args, **keywords)).study().environment


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        (CLEAN, {"keys": 'dates = "day"', "columns": 'targets = "load"'}),
        (CLEAN.replace(",", ", ").replace("\n", " \n\n"), {"keys": 'dates = "day"'}),
        (CLEAN.replace(",", "\t"), {"name": "data.TSV"}),
        (CLEAN.replace(",", "|"), {"name": "data", "keys": 'format = "CSV"\nseparator = "|"'}),
        (CLEAN + "Total,1,1,1\n\nSource: a survey\n", {"keys": "skip_last_rows = 2"}),
        (CLEAN.encode("cp1252"), {"keys": 'encoding = "cp1252"'}),
        (CLEAN.replace("2020-01-0", "2020010"), {"keys": 'dates = "day"\ndate_format = "%Y%m%d"'}),
        (gzip.compress(CLEAN.encode(), mtime=0), {"name": "data.csv.gz"}),
        (CLEAN.encode("utf-16"), {"keys": 'encoding = "utf-16"'}),
        ("\n" + CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace("-1.25", "−1.25").replace("0.7", "\xa00.7"), {}),
        (BODY, {"keys": "header = false", "columns": 'features = ["2", "3"]\ntargets = "4"'}),
        (BODY.replace("\n", ",\n"), {"keys": 'header = false\ndates = "1"', "columns": 'targets = "4"'}),
        (f'Title "\n{HEAD}\n,m/s,°C,kW\n{BODY}', {"keys": "skip_rows = 1\nunit_rows = 1"}),
        (f'"the\nday"{HEAD[3:]}\n,m/s,°C,kW\n{BODY}', {"keys": "unit_rows = 1"}),
        (CLEAN.replace("2020-01-02", '"two\nlines"'), {}),
        (CLEAN.replace("load", "load,note").replace(",0.1", ',0.1,"a note\n"') + '"","","",""\n', {}),
        (CLEAN + ",a note,under,the,numbers,too long\n", {"keys": "skip_last_rows = 1"}),
        (BACKWARDS, {"keys": 'dates = "day"\nsort_by_date = true'}),
        (LIBSVM.encode("utf-8-sig"), {"name": "data.svm", "columns": ""}),
        (LIBSVM.replace("\n", "\r"), {"name": "data.svm", "columns": ""}),
        (lzma.compress(LIBSVM.encode("utf-8-sig")), {"name": "data.svm.xz", "columns": ""}),
        (bz2.compress(LIBSVM.encode()), {"name": "data.libsvm.bz2", "columns": ""}),
        (
            SPREADSHEET,
            {"keys": 'separator = ";"\ndecimal = ","\nskip_rows = 2\ndates = "day"', "columns": 'targets = "load"'},
        ),
    ],
)
def test_a_text_file_gives_its_numbers_exactly(content, options):
    assert environment(content, **options) == EXPECTED


def test_weights_dates_and_resampling_come_from_the_file():
    columns = NAMED + '\nweights = "wind"\nresampling = "bootstrap"\nblock = 2'
    found = environment(CLEAN, 'dates = "day"', columns)
    assert found == EXPECTED.replace(weights=FEATURES[:, 0]).bootstrapped(2)
    result = an.simulate(an.OGD(), found.replace(resampling=None, block=1))
    assert result.date.dt.day.values.tolist() == [1, 2, 3]


def dates(replay):
    return an.simulate(an.OGD(), replay).date.dt.strftime("%Y-%m-%d").values.tolist()


@pytest.mark.parametrize(
    ("form", "cells", "right"),
    [
        ("%y%m%d", ["050103", "050104", "051105"], ["2005-01-03", "2005-01-04", "2005-11-05"]),
        ("%Y.%m", ["1990.01", "1990.10", "1990.11"], ["1990-01-01", "1990-10-01", "1990-11-01"]),
        ("%d%m%Y", ["03122020", "04122020", "01012021"], ["2020-12-03", "2020-12-04", "2021-01-01"]),
    ],
)
def test_dates_that_look_like_numbers_stay_text(form, cells, right):
    content = "\n".join([HEAD, *(cell + line[10:] for cell, line in zip(cells, BODY.splitlines(), strict=True))])
    assert dates(environment(content, f'dates = "Day"\ndate_format = "{form}"')) == right


@pytest.mark.parametrize("index", ["date", None, ["site", "date"]])
def test_the_dates_of_parquet_may_be_its_index(index):
    Path("study").mkdir()
    table = pd.DataFrame(FEATURES).assign(load=TARGETS, site="x", date=pd.date_range("2020-01-01", periods=3))
    table = table.set_index(index or "date").drop(columns="site", errors="ignore").rename(columns=str)
    (table if index else table.rename_axis(None)).to_parquet("study/a.parquet")
    found = environment(name="a.parquet", keys='dates = "date"', columns='targets = "load"')
    assert found == EXPECTED and dates(found) == ["2020-01-01", "2020-01-02", "2020-01-03"]


@pytest.mark.parametrize(("decimal", "thousands"), [(".", ","), (",", "."), (",", "\u202f"), (".", "'")])
def test_thousands_are_read_with_their_key(decimal, thousands):
    content = "a;b;y\n1,204;-1,234,567.25;1\n12;1,00,000;2,000.5\n".translate({44: thousands, 46: decimal})
    found = environment(content, f'separator = ";"\ndecimal = "{decimal}"\nthousands = "{thousands}"', 'targets = "y"')
    assert found == EXPECTED.replace(features=[[1204, -1234567.25], [12, 100000]], targets=[1, 2000.5])


@pytest.mark.parametrize("decimal", ".,")
def test_floats_of_seventeen_digits_are_exact(decimal):
    random = np.random.default_rng(0)
    values = random.normal(size=(300, 3)) * 10.0 ** random.integers(-8, 8, (300, 3))
    content = "a;b;y\n" + "\n".join(";".join(map(repr, row)) for row in values.tolist()).replace(".", decimal)
    found = environment(content, f'separator = ";"\ndecimal = "{decimal}"', 'targets = "y"')
    assert found == EXPECTED.replace(features=values[:, :2], targets=values[:, 2])


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_rows_with_a_missing_value_are_left_out_and_counted_once(name, capsys):
    content = "a;b;y;unused\n0,5;-1,25;0,1;?\n-200;1;1;1\n1;-200,0;1;1\n?;? ;?;?\n1;1;;1\n0,001;0;-0,2;\n"
    keys = 'missing = [-200, "?"]\ndrop_missing = true' + '\nseparator = ";"\ndecimal = ","' * (name == "data.csv")
    path = study(content, keys, 'features = ["a", "b"]\ntargets = "y"', name, "[grid]\nhorizon = [1, 2]")
    if name == "data.parquet":
        rows = [[0.5, -1.25, 0.1], [-200, 1, 1], [1, -200, 1], [None] * 3, [1, 1, None], [0.001, 0, -0.2]]
        pd.DataFrame(rows, columns=[*"aby"]).to_parquet("study/data.parquet")
    file = StudyFile(path)
    for horizon in (1, 2):
        assert file.study(horizon=horizon).environment == EXPECTED.replace(features=FEATURES[::2], targets=TARGETS[::2])
    assert capsys.readouterr().err.count("left out 4 of 6 rows") == 1


def test_a_code_for_missing_is_a_number_however_it_is_spelled_and_never_a_truth_value():
    keys = 'missing = ["-99,9", 0]\ndrop_missing = true\nseparator = ";"\ndecimal = ","'
    found = environment("a;b;y\n-99,90;True;1\n0,5;False;2\n", keys, 'targets = "y"')
    assert found.features.tolist() == [[0.5, 0.0]]


@pytest.mark.parametrize("keys", ["", 'dates = "day"\n'])
def test_dates_that_run_backwards_are_played_so_on_request(keys):
    found = environment(BACKWARDS, keys + "sort_by_date = false")
    assert found == EXPECTED.replace(features=FEATURES[::-1], targets=TARGETS[::-1])


def test_classes_are_their_text_without_padding():
    path = study("a,b,y\n1,0,NA\n0,1,EU \n1,1, NA \n", columns='targets = "y"')
    path.write_text(path.read_text().replace("SquaredLoss", "HingeLoss"))
    found = StudyFile(path).study().environment
    assert found.classes == ("EU", "NA") and found.targets.tolist() == [1, -1, 1]


def test_output_in_an_encoding_without_greek_letters_is_printed():
    outcome = CliRunner(charset="cp1252").invoke(main, ["list", "Ader"], catch_exceptions=False)
    assert outcome.exit_code == 0 and outcome.stdout.startswith("Ader(") and "\\u" in outcome.stdout


def test_parquet_and_libsvm():
    Path("study").mkdir()
    pd.DataFrame(np.column_stack([TARGETS, FEATURES]), columns=["load", "wind", "température"]).to_parquet(
        "study/a.parquet"
    )
    assert environment(name="a.parquet") == EXPECTED
    assert (found := environment(LIBSVM, "", "", "a.svm")) == EXPECTED and found.features.nnz == 5
    dump_svmlight_file(FEATURES[:, 1:], TARGETS, "study/b")
    found = environment(name="b", keys='format = "libsvm"\nzero_based = true\ncolumns = 2', columns="")
    assert found == EXPECTED.replace(features=FEATURES[:, ::-1] * [1, 0])


def test_a_file_is_played_and_a_grid_reads_it_once(succeeds, monkeypatch):
    reads, read = [], pd.read_csv
    monkeypatch.setattr(
        pd, "read_csv", lambda *args, **keywords: reads.append("nrows" in keywords) or read(*args, **keywords)
    )
    succeeds("run", study(CLEAN, more="[grid]\nhorizon = [2, 3]"), "-o", "result.nc")
    assert reads.count(False) == 1
    assert an.load("result.nc").loss.sel(horizon=3).item() == an.simulate(an.OGD(), EXPECTED).loss[0, 0, -1].item()


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (None, {}, "no file study/data.csv"),
        ("", {}, "it has no rows"),
        (CLEAN.splitlines()[0], {}, "features is empty"),
        (SPREADSHEET, {}, "split at ',': skip_rows and separator"),
        (SPREADSHEET, {"keys": "skip_rows = 2"}, "separator"),
        (SPREADSHEET, {"keys": 'separator = ";"'}, "from line 1 and split at ';': skip_rows"),
        (
            SPREADSHEET,
            {"keys": 'separator = ";"\nskip_rows = 2'},
            "'0,5' at line 5, column 'wind', is not a number. The marks in numbers are set by decimal and thousands",
        ),
        (CLEAN.replace(",", ";"), {}, "split at ',': skip_rows and separator"),
        (CLEAN.encode("cp1252"), {}, "set encoding"),
        (CLEAN, {"keys": 'encoding = "klingon"'}, "no encoding 'klingon'"),
        (CLEAN.replace("\n2020-01-03,1e-3", "\n\n2020-01-03,?"), {}, "'?' at line 5, column 'wind'"),
        (CLEAN.replace(",0.7", ","), {}, "missing at line 3, column 'load': set drop_missing"),
        (CLEAN + "Total,1,1,1\n,,,\n", {}, "line 5 says 'Total'"),
        (CLEAN.replace("day,", ""), {}, "more cells than there are names"),
        (CLEAN.replace(",0.7", ",0,7"), {}, "Expected 4 fields in line 3, saw 5"),
        (CLEAN.replace("day", "wind"), {}, "2 columns are called 'wind'"),
        (CLEAN.replace("day", ""), {"columns": 'targets = "load"'}, "a column has no name"),
        ("1,2\n3,4\n", {"columns": ""}, "a column is called '1'"),
        (CLEAN, {"columns": 'targets = "lode"'}, "did you mean 'load'"),
        (CLEAN, {"columns": "features = [1, 2]"}, "features must name columns"),
        (CLEAN.replace("2020-01-02", "01/02/2020"), {"keys": 'dates = "day"'}, "'01/02/2020' at line 3, column 'day'"),
        (CLEAN, {"keys": 'seperator = ";"'}, "did you mean 'separator'"),
        (CLEAN, {"keys": 'separator = "tab"'}, "one character"),
        (CLEAN, {"keys": "zero_based = true"}, "does not apply to a csv file"),
        (CLEAN, {"name": "data.xlsx"}, "set format"),
        (CLEAN, {"name": "data.parquet"}, "study/data.parquet"),
        ("1 0:1 1:2\n", {"name": "data.svm", "columns": ""}, "zero_based = true"),
        (CLEAN.replace("0.5", '"1,204"'), {}, "decimal and thousands"),
        (CLEAN.replace("0.5", '"1,5"'), {"keys": 'thousands = ","'}, "'1,5' at line 2"),
        (CLEAN, {"keys": 'thousands = "."'}, "thousands and decimal are both"),
        (SPREADSHEET.replace("1e-3", "?"), {"keys": 'separator = ";"\ndecimal = ","\nskip_rows = 2'}, "'?' at line 9"),
        (CLEAN.replace("0.7", "-200"), {"keys": "missing = -200"}, "missing at line 3, column 'load'"),
        (CLEAN + "?,?,?,?\n", {"keys": 'missing = "?"'}, "missing at line 5"),
        (CLEAN, {"keys": "missing = true"}, "missing must list"),
        (f"{HEAD}\n,m/s,°C,kW\n{BODY}", {"keys": 'dates = "day"'}, "unit_rows"),
        (CLEAN.replace("0.7", "high"), {}, "'high' at line 3, column 'load'"),
        (BODY, {}, "header = false"),
        (f"{HEAD}\n-,m/s,°C,kW\n{BODY}", {}, "unit_rows"),
        (f"a title\n\n{CLEAN}1,2,3,4,5", {"keys": "skip_rows = 1"}, "Expected 4 fields in line 7"),
        (
            CLEAN,
            {"columns": 'features = ["wind", "Load"]\ntargets = "load"'},
            "'load' is both the targets and a feature",
        ),
        (BACKWARDS, {"keys": 'dates = "day"'}, "sort_by_date = true"),
        (BACKWARDS, {}, "backwards, from 2020-01-03 to 2020-01-01"),
        (CLEAN, {"keys": "sort_by_date = true"}, "needs dates"),
        (BODY.encode("utf-16-le"), {}, "set encoding"),
        (
            gzip.compress(CLEAN.encode(), mtime=0)[:-20],
            {"name": "a.csv.gz"},
            "a.csv.gz: it cannot be read as a .gz file",
        ),
        (lzma.compress(LIBSVM.encode())[:-20], {"name": "a.svm.xz", "columns": ""}, "ended before"),
        (CLEAN, {"name": "a.csv.gz"}, "Not a gzipped file"),
        (CLEAN, {"name": "a.csv.bz2"}, "a.csv.bz2: it cannot be read"),
        (CLEAN, {"name": "a.csv.xz"}, "a.csv.xz: it cannot be read"),
        (CLEAN, {"name": "a.csv.zip"}, "a.csv.zip: it cannot be read as a .zip file: File is not a zip file"),
        ("1 1:1\n1 2:1 1:2\n", {"name": "a.svm", "columns": ""}, "line 2: Feature indices in"),
        ("1 1:1 3:2\n", {"name": "a.svm", "columns": "", "keys": "columns = 2"}, "a.svm: columns was set to 2"),
        ("1 1:1 2:2\n", {"name": "data.svm"}, "no names for features"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, options, words, fails):
    assert words in fails("run", study(content, **options), "-o", "result.nc", "--store", "run.zarr")
    assert [each.name for each in Path().iterdir()] == ["study"]


@pytest.mark.parametrize(("name", "module"), [("data.parquet", "pyarrow"), ("data.svm", "sklearn")])
def test_a_missing_reader_names_the_extra(name, module, fails, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    assert "ader_nb[data]" in fails("run", "--check", study("", name=name))

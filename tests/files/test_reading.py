"""A file gives its numbers exactly, however it was saved; or an error that names the cause."""

import csv
import io

import h5py
import numpy as np
import pytest
import soundfile
from scipy.io import savemat, wavfile

from loihi_eig.files.columns import Remembered, recall, select
from loihi_eig.files.opening import open_source
from loihi_eig.files.source import Options, Source
from loihi_eig.files.survey import Survey

X = np.random.default_rng(0).normal(size=(40, 3)).round(5) * [1, 2, 1024]


def read(path, **options):
    """The names and values of the columns that ``fit`` would use."""
    source = open_source(str(path), Options(**options))
    source.chunk_rows = 16
    survey = Survey(source, None, lambda rows: None)
    columns = [i for i in range(len(source.names)) if not survey.why_no_channel(i)]
    for column in columns:
        survey.check_channel(column)
    values = np.vstack([chunk.values[:, columns] for chunk in survey.chunks(7)])
    return [source.names[i] for i in columns], values


@pytest.fixture
def table(tmp_path):
    def read_text(text, **options):
        (tmp_path / "table.csv").write_text(text)
        return read(tmp_path / "table.csv", **options)

    return read_text


@pytest.mark.parametrize("seed", range(150))
def test_any_mix_of_habits_gives_the_clean_table(seed, tmp_path):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    delimiter, has_header, has_names = pick(*",;\t| "), pick(True, True, False), pick(True, False)
    form, mark = pick("{!r}", "{:.17E}", "{:,}"), pick(".", ",")
    marks = str.maketrans(".,", ",." if mark == "," else ".,")
    rows = [[form.format(value).translate(marks) for value in row] for row in X.tolist()]
    rows = [[f"309_{i}", "trial 1; a, b"] * has_names + row for i, row in enumerate(rows)]
    header = [["mouse", "note"] * has_names + ["Fz", "C z", "µV"]] * has_header
    title = pick([], [["Recording 7"], []], [["Rate", "256"], ["Subject", "B"]] * has_header)
    if pick(True, False) and delimiter != " ":  # as a spreadsheet pads it
        title = [row + [""] * (len(rows[0]) - len(row)) for row in title]
    rows.insert(pick(1, 20, 40), pick([], [""] * len(rows[0])))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=delimiter,
        lineterminator=pick("\n", "\r\n", "\r"),
        quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
    ).writerows(title + header + rows)
    path = tmp_path / pick("a.csv", "a.TXT", "a")
    path.write_bytes(text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16")))
    names, values = read(path)
    np.testing.assert_array_equal(values, X)
    assert names == (["Fz", "C z", "µV"] if has_header else [""] * 3)


nan = np.nan


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("   1.5    -2\n  -3  4.25e1 \n", ["", ""], [[1.5, -2], [-3, 42.5]]),
        ("1,5 2,5\n3,5 4\n", ["", ""], [[1.5, 2.5], [3.5, 4]]),
        ("1,2\n4,3\n", ["", ""], [[1, 2], [4, 3]]),
        ("# a b\n1 2\n# 5 6\n4 3\n", ["a", "b"], [[1, 2], [4, 3]]),
        ("sep=;\na;b\nmV;mV\n1;2\n4;3\n", ["a", "b"], [[1, 2], [4, 3]]),
        ("a,b\n-,-\n1,2\n4,3\n", ["a", "b"], [[1, 2], [4, 3]]),
        ("a, b,\n1, −2,\n4, 3,\n", ["a", "b"], [[1, -2], [4, 3]]),
        ("a,b,event\n1,2\n4,3,blink\n", ["a", "b"], [[1, 2], [4, 3]]),
        ("a,b\nNA,nan\n1,\n4,3\n5,6\n", ["a", "b"], [[nan, nan], [1, nan], [4, 3], [5, 6]]),
        ("1,,\n4,3,2\n5,6,1\n", [""] * 3, [[1, nan, nan], [4, 3, 2], [5, 6, 1]]),
        (",a,b\n7,1,2\n0,4,3\n", ["a", "b"], [[1, 2], [4, 3]]),
        ('"a" "b"\n"1" 1.5 2\n"2" 4 3\n"3" 1 1\n', ["a", "b"], [[1.5, 2], [4, 3], [1, 1]]),
        ("0,1,2\n.5,1,2\n4,3,.1\n", ["0", "1", "2"], [[0.5, 1, 2], [4, 3, 0.1]]),
        ("1,2,3\n5,1,2\n4,3,1\n", [""] * 3, [[1, 2, 3], [5, 1, 2], [4, 3, 1]]),
        ("a\n1.5\n-2\n", ["a"], [[1.5], [-2]]),
        ('a,b,note\n1,2,"x\n5,6"\n4,3,y\n', ["a", "b"], [[1, 2], [4, 3]]),
        ("a,b,eyes\n1.5,2,0\n4,3,1\n", ["a", "b"], [[1.5, 2], [4, 3]]),
    ],
)
def test_tables_as_people_type_them(table, text, names, values):
    found = table(text)
    assert found[0] == names
    np.testing.assert_array_equal(found[1], values)


def test_a_clock_is_left_out_but_a_sorted_channel_is_not(table):
    def text(first, header=""):
        return header + "".join(f"{a},{b}\n" for a, b in zip(first, X[:, 1], strict=True))

    with_gap = np.r_[0:20, 25:45] / 256
    assert table(text(with_gap.round(3)))[1].shape == (40, 1)
    assert table(text(np.sort(X[:, 0])))[1].shape == (40, 2)
    assert table(text(np.sort(X[:, 0]), "Time (s),b\n"))[0] == ["b"]
    assert table(text(X[:, 0], "time,b\n"))[0] == ["time", "b"]  # a reaction time


@pytest.mark.parametrize(
    ("text", "cause", "remedy", "last_row"),
    [
        ("a;b\n1,234;2\n5;6,500\n", "may be 1234 or 1.234", {"decimal": ","}, [5, 6.5]),
        ("a;b\n1.234;2\n5;6.500\n", "--decimal", {"decimal": ","}, [5, 6500]),
        ("0,1,2\n5,1,2\n4,3,1\n", "data or the columns' names", {"header": 1}, [4, 3, 1]),
        ("1,2,3\n5,1,2\n4,3,.5\n", "data or the columns' names", {"header": 0}, [4, 3, 0.5]),
        ("volts\n1,5\n2,25\n", "two columns, or one", {"delimiter": ";"}, [2.25]),
        ("0,1\n0.5,2\n3,.5\n", "data or the columns' names", {"header": 1}, [3, 0.5]),
        ("a,b\n\n1,2\n4,3\n5,x\n", r"row 5, column 2 \(b\): 'x'", {"na": ["X"]}, [5, nan]),
        ("1,oops\n4,3\n5,6\n7,2\n", "row 1, column 2", {"na": ["oops", "7"]}, [nan, 2]),
    ],
)
def test_what_is_ambiguous_takes_an_option(table, text, cause, remedy, last_row):
    with pytest.raises(ValueError, match=cause):
        table(text)
    np.testing.assert_array_equal(table(text, **remedy)[1][-1], last_row)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of numbers"),
        ("PK\3\4\0\0", "not a table in text"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "row 3 has 3 cell"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "row 2 has 4 cell"),
        ("1 2 3\n4 5\n6 7 8\n9 1 2\n", "row 2 has 2 cell"),
        ("name,a,b\nx,1,2\ny,4,3\nz,5,1\nSource: us\n", "row 5 has 1 cell"),
        ("name,a,b\nx,1,2\ny,4,3\nTotal,5,5\n", "row 4: 'Total' marks a summary"),
        ('a,b,c\n1,2,x\n3,1,x\n3,4,"y\n5,6,z\n', "row 4.*quotation mark"),
        ("a,b\n1,2\n3,4\na,b\n5,6\n7,8\n", "row 4, column 1"),
        ("a,b,c\n1,2,5%\n4,3,7%\n", "'5%' is not a number"),
        ("a,b\n1,2\n4,1_0\n5,6\n7,1\n", "'1_0' is not a number"),
        ("a;b\n" + "1;2\n2;1\n" * 600 + "1,234;5\n", "row 1202.*'1,234'"),
    ],
    ids=lambda text: text[:24],
)
def test_nothing_is_misread_or_dropped_in_silence(table, text, cause):
    with pytest.raises(ValueError, match=cause):
        table(text)


def test_bytes_that_are_not_unicode_change_only_the_names(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("µV,b\n1,2\n4,3\n".encode("cp1252"))
    assert read(path)[1].tolist() == [[1, 2], [4, 3]]
    assert read(path, encoding="cp1252")[0] == ["µV", "b"]


def save_as_matlab_7_3(path, array):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X"], file["rate"] = array.T, [[256.0]]
        file["X"].attrs["MATLAB_class"] = np.bytes_("double")


WRITERS = {
    "c.npy": np.save,
    "fortran.npy": lambda path, array: np.save(path, np.asfortranarray(array, ">f8")),
    "a.npz": lambda path, array: np.savez_compressed(path, X=array, rate=256, t=array[:, 0]),
    "5.MAT": lambda path, array: savemat(path, {"X": array, "rate": 256, "who": "B"}, False),
    "7.mat": save_as_matlab_7_3,
}


@pytest.mark.parametrize("name", WRITERS)
def test_arrays(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path, X)
    np.testing.assert_array_equal(read(path)[1], X)
    np.testing.assert_array_equal(read(path, transpose=True)[1], X.T)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match="cannot be read"):
        read(path)


def test_choosing_an_array(tmp_path):
    savemat(path := tmp_path / "a.mat", {"X": X, "Y": -X, "y": X[:, 0]})
    with pytest.raises(ValueError, match=r"a.mat:NAME, out of X \(40, 3\), Y"):
        read(path)
    np.testing.assert_array_equal(read(f"{path}:Y")[1], -X)
    np.testing.assert_array_equal(read(f"{path}:y")[1], X[:, :1])


@pytest.mark.parametrize(
    ("array", "cause"),
    [(X * 1j, "real numbers"), (X[None], "shape"), (X[:0], "shape"), (X.astype(object), "objects")],
)
def test_arrays_that_are_no_samples(array, cause, tmp_path):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "a.npy")


def test_sound_has_one_scale_at_any_depth(tmp_path):
    samples = (X * 8).astype(np.int16)
    wavfile.write(tmp_path / "16.wav", 8000, samples)
    soundfile.write(tmp_path / "24.wav", samples, 8000, "PCM_24")
    for name in ("16.wav", "24.wav"):
        np.testing.assert_array_equal(read(tmp_path / name)[1], samples / 2**15)


NAMED = Source("file", ["t", "RAW_1", "RAW_2", "Fp1-F7", "x, mm", "7", "Cz", "CZ"])


@pytest.mark.parametrize(
    ("words", "columns"),
    [
        ("2-3, 1", [1, 2, 0]),
        ("raw_*", [1, 2]),
        ("fp1-f7", [3]),
        ("RAW_2-Fp1-F7", [2, 3]),
        ("x, mm", [4]),
        ("CZ,7-", [7, 6]),
    ],
)
def test_columns_by_name_or_number(words, columns):
    assert select(NAMED, [words]) == columns


@pytest.mark.parametrize(
    ("word", "cause"),
    [("0", "from 1 to 8"), ("2-9", "no column"), ("RAW1", "mean 'RAW_1'"), ("7", "6 or column 7")],
)
def test_columns_that_are_absent_or_in_doubt(word, cause):
    with pytest.raises(ValueError, match=cause):
        select(NAMED, [word])


def test_a_model_finds_its_columns_in_another_file():
    known = Remembered(["a", "b"], [1, 2], 3, [0, 0])
    assert recall(Source("file", ["B", "t", "A"]), known) == [2, 0]
    assert recall(Source("file", [""] * 3), known) == [1, 2]
    assert recall(Source("file", [""] * 2), known) == [0, 1]
    for names, cause in ((["t", "a", "c"], "no columns named 'b'"), ([""] * 4, "--columns")):
        with pytest.raises(ValueError, match=cause):
            recall(Source("file", names), known)

import pandas as pd
import pytest

from simstudy import InputError
from simstudy.datafile import read_table

WRITE_CSV = '"","y","dose","ok","g"\n"a",1.5,10,TRUE,"u"\n"b",NA,2,NA,NA\n"c",3,0.5,FALSE,"v"\n'
WRITE_TABLE = WRITE_CSV.removeprefix('"",').replace(",", " ")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "data.csv", **options)

    return read


@pytest.mark.parametrize("text", [WRITE_CSV, WRITE_TABLE])
def test_a_frame_has_types_row_names_and_all_rows(read, text):
    table = read(text)
    assert table.header == ["y", "dose", "ok", "g"]
    frame = table.frame(table.header, ["dose"])
    assert (frame.index.name, frame.index.tolist()) == ("row", ["a", "b", "c"])
    assert frame["y"].isna().tolist() == [False, True, False]
    assert list(map(str, frame["dose"].cat.categories)) == ["0.5", "2", "10"]
    assert frame["ok"].tolist() == [True, pd.NA, False]
    assert frame["g"].tolist() == ["u", None, "v"]


def test_without_row_names_rows_go_by_line(read):
    index = read("x,y\n1,2\n\n3,4\n").frame(["y"]).index
    assert (index.name, index.tolist()) == ("line", [2, 4])


def test_true_and_false_are_one_and_zero(read):
    assert read(WRITE_CSV).select(["ok"])[1]["ok"].tolist() == [1, 0]


@pytest.mark.parametrize(
    "text",
    [
        '"","y","n","g"\n"1",1.125,"10","NA"\n"2",Inf,"2",NA\n"3",-Inf,NA,"a ""b"" c\\d"\n',
        '"";"y";"n";"g"\n"1";1,125;"10";"NA"\n"2";Inf;"2";NA\n"3";-Inf;NA;"a ""b"" c\\d"\n',
        '"y" "n" "g"\n"1" 1.125 "10" "NA"\n"2" Inf "2" NA\n"3" -Inf NA "a \\"b\\" c\\d"\n',
    ],
)
def test_what_r_saves_is_read_as_its_data_frame(read, text):
    frame = read(text).frame(["y", "n", "g"])
    assert frame["y"].tolist() == [1.125, float("inf"), -float("inf")]
    assert frame["n"].cat.categories.tolist() == [2, 10]
    assert frame["g"].tolist() == ["NA", None, 'a "b" c\\d']


def test_rs_labels_are_kept_apart(read):
    table = read('"","y","g"\n"1",1,"a"\n"2",2,"A"\n"3",3,"a "\n"4",4,""\n')
    assert table.frame(["g"])["g"].tolist() == ["a", "A", "a ", ""]


@pytest.mark.parametrize("text", ['"x","y"\n"1","2.5"\n"2","3.5"\n', 'x,y\n1,"2,5"\n2,"3,5"\n'])
def test_quotes_that_mark_no_labels(read, text):
    assert read(text).frame(["y"])["y"].tolist() == [2.5, 3.5]


def test_a_title_is_no_short_header(read):
    assert read("Yields\nx\ty\n1\t2\n3\t4\n").header == ["x", "y"]


def test_bare_na_among_bare_labels_needs_the_option(read):
    text = "y,g\n1,EU\n2,NA\n"
    with pytest.raises(InputError, match=r"line 3, column g: .* --na missing or --na label"):
        read(text).frame(["g"])
    assert read(text, na="missing").frame(["g"])["g"].tolist() == ["EU", None]
    assert read(text, na="label").frame(["g"])["g"].tolist() == ["EU", "NA"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n2,low\n3,4\n", r"line 3, column y: 'low' is not a number.* C\(y\)"),
        ("x,y\n1,\n2,NA\n", "the column 'y' is empty"),
        (",y\na,1\nb,2\nTotal,3\n", "line 4: this is a row of totals"),
        ("g,n,y\na,10,1\nb,20,4\nTotal,30,3\n", "line 4: this is a row of totals"),
        ("g,x,y\na,1,2\nb,3,4\nc,5\n", "line 4: the row has 2 fields"),
    ],
)
def test_what_cannot_be_typed_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).frame(["y"])


@pytest.mark.parametrize(
    "ending", ["Source: survey, 2020\n", "\nMade up\nby us, today\n", "Weights in kg,\n", "* p\n"]
)
def test_notes_below_the_table_are_skipped(read, ending):
    table = read("g,y\na,1\nb,5\nTotal,2\n" + ending)
    assert table.frame(["y"])["y"].tolist() == [1, 5, 2]
    assert table.notes[0].startswith("Skipped the notes")


def test_a_last_row_whose_label_looks_like_a_note(read):
    assert read("g,y\n# 1,4\n# 2,5\n").numbers("y").tolist() == [4, 5]

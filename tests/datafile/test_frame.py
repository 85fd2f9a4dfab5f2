import pandas as pd
import pytest

from simstudy.datafile import read_table

WRITE_CSV = '"","y","dose","ok","g"\n"a",1.5,10,TRUE,"u"\n"b",NA,2,NA,""\n"c",3,0.5,FALSE,"v"\n'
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

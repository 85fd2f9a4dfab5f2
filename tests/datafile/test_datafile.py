import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy import InputError
from simstudy.datafile import read_table, reader

CLEAN = "año,y,región\n1,2.5,NA\n2,-0.125,None\n3,1250,Castilla y León\n"
SPANISH = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, content, names=("año", "y", "región"), **options):
    (path := tmp_path / "data.csv").write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    table = read_table(path, names, na="label", **options)
    lines, columns = table.select(names, ["región"])
    return [column.tolist() for column in columns.values()], lines.tolist(), table.notes


EXPECTED = [[1, 2, 3], [2.5, -0.125, 1250], ["NA", "None", "Castilla y León"]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SPANISH,
        SPANISH.replace("\n", "\r\n").encode("cp1252"),
        SPANISH.replace("1250", "1.250,00"),
        "sep=;\n" + SPANISH,
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n").replace("región,", "región"),
        CLEAN.replace(",", " , "),
        ",," + CLEAN.replace("\n", "\nu,v,").removesuffix("u,v,"),
        CLEAN.replace("1250", '"1,250"').replace("-", "\u2212"),
        CLEAN.replace("año,y,región", "AÑO,Y,Región"),
        "Ventas, por año\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "Informe 2024;;\n;;\n" + SPANISH,
        '"año" "y" "región"\n1 2.5 NA\n2 -0.125 None\n3 1250 "Castilla y León"\n',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content)[0] == EXPECTED


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Título"],
        [],
        [None, "año", "y", "región"],
        *([None, *row] for row in zip(*EXPECTED, strict=True)),
    ):
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    table = read_table(tmp_path / "data.xlsx", na="label")
    lines, columns = table.select(["año", "y", "región"], ["región"])
    assert [column.tolist() for column in columns.values()] == EXPECTED
    assert lines.tolist() == [4, 5, 6]


def test_one_column_of_decimal_commas(tmp_path):
    assert read(tmp_path, "y\n1,5\n2,25\n3\n4,75\n", ["y"])[0] == [[1.5, 2.25, 3, 4.75]]


def test_empty_cells_leave_their_rows_out(tmp_path):
    columns, lines, notes = read(tmp_path, "x,y,z\n1,2,\n\n3,,1\nNA,5,1\n6,7,1\n", ["x", "y"])
    assert (columns, lines) == ([[1, 6], [2, 7]], [2, 6])
    assert notes == ["Left out 2 of 4 rows with no value in x or y, on line 4, 5."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.5", "?"), r"line 2, column y: '\?' is not a number"),
        (CLEAN.replace("2.5", "inf"), "line 2, column y"),
        (CLEAN.replace("2.5", "1-2"), "line 2, column y"),
        (CLEAN.replace("2.5", "2,5"), "line 2: the row has 4 fields, and the header has 3"),
        (CLEAN.replace("2,-0.125", "2"), "line 3: the row has 2 fields"),
        (CLEAN.replace("None", '"None'), "line 3"),
        (CLEAN.replace("None", "na"), "differ only in case"),
        (CLEAN + "6,1252.375,Total\n", "line 5: this is a row of totals"),
        (CLEAN + "6,1252.375,Total\n,,Source: survey\n", "line 5: this is a row of totals"),
        ("año;y;región\n9.30;1,250;a\n10.15;2,345;b\n", "may be a decimal or thousands"),
        (SPANISH.replace("1250", "12.5"), "line 4, column y"),
        ("año;y;región\n1;1.250;a\n2;30;b\n", "may be a decimal or thousands"),
        (CLEAN.replace("región", "y"), "2 columns called 'y'"),
        (CLEAN.replace("año", "anio"), "no column 'año'"),
        ("1,2\n3,4\n", "must name the columns"),
        ("", "is empty"),
        (b"\x00\x01\x02" * 9, "not a text file"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_the_decimal_mark_can_be_given_and_size_is_limited(tmp_path, monkeypatch):
    assert read(tmp_path, "x;y\n1;1.250\n", ["y"], decimal=",")[0] == [[1250]]
    monkeypatch.setattr(reader, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="over 10 bytes"):
        read(tmp_path, CLEAN)


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1),
    st.booleans(),
)
def test_numbers_round_trip(tmp_path_factory, rows, spanish):
    text = "x,y\n" + "".join(f"{x!r},{y!r}\n" for x, y in rows)
    text = text.replace(",", ";").replace(".", ",") if spanish else text
    assert read(tmp_path_factory.mktemp("f"), text, ["x", "y"])[0] == np.transpose(rows).tolist()


def test_a_workbooks_numbers_are_never_taken_for_thousands(tmp_path):
    book = openpyxl.Workbook()
    for row in (["code", "y"], ["1,2", 1.234], ["3,4", 2.345]):
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    assert read_table(tmp_path / "data.xlsx").numbers("y").tolist() == [1.234, 2.345]


def test_text_in_a_workbook_and_labels_that_are_numbers(tmp_path):
    book = openpyxl.Workbook()
    for row in (["dose", "y"], [0.125, 1.25], [0.25, "2,375"]):
        book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    assert read_table(tmp_path / "data.xlsx").texts("dose") == ["0.125", "0.25"]
    with pytest.raises(InputError, match="'2,375' may be a decimal or thousands"):
        read_table(tmp_path / "data.xlsx").numbers("y")


def test_totals_are_known_by_their_sums(tmp_path):
    assert read(tmp_path, "firm,y\nShell,6\nEni,2\nTotal,4\nValero,1\n", ["y"])[0] == [[6, 2, 4, 1]]
    for text in ("g;y\na;1\nb;2\nTotal ventas;3\n", "g,y\na,1\nb,2\nTotal,3\nc,5\nd,1\nTotal,6\n"):
        with pytest.raises(InputError, match="line 4: this is a row of totals"):
            read(tmp_path, text, ["y"])
    with pytest.raises(InputError, match="may be a decimal or thousands"):
        read(tmp_path, "code\ty\tmark\n1.1\t1.250\t3,5\n1.2\t950\t4,5\n", ["y"])


def test_the_separator_can_be_given(tmp_path):
    text = "mass, kg;height, m\n1,5;2,5\n3,5;4,5\n"
    assert read(tmp_path, text, ["mass, kg"], separator=";")[0] == [[1.5, 3.5]]
    assert read(tmp_path, "a, b\n1,5\n2,5\n", ["a, b"], separator="none")[0] == [[1.5, 2.5]]
    with pytest.raises(InputError, match="separator: must be one of"):
        read(tmp_path, text, separator="ab")


def test_one_column_whose_name_has_a_space(tmp_path):
    assert read(tmp_path, "body mass\n1\n2\n3\n", ["body mass"])[0] == [[1, 2, 3]]

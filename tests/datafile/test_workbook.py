import openpyxl
import pytest
from openpyxl.chart import BarChart

from simstudy import InputError
from simstudy.datafile import read_table


@pytest.fixture
def path(tmp_path):
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    book.create_chartsheet("Chart").add_chart(BarChart())
    sheets = {
        "Data": [["x", "y"], [1, 2], ["#N/A", "#DIV/0!"], [3, 4], [], ["Made up"]],
        "More": [["z"], [1]],
        "Blank": [],
    }
    for name, rows in sheets.items():
        book.active = book.create_sheet(name)
        for row in rows:
            book.active.append(row)
    book.save(tmp_path / "data.xlsx")
    return tmp_path / "data.xlsx"


def test_the_first_visible_worksheet_is_read(path):
    assert read_table(path).select(["x"])[1]["x"].tolist() == [1, 3]


def test_an_error_cell_is_named(path):
    with pytest.raises(InputError, match="line 3, column y: the cell B3 holds #DIV/0!"):
        read_table(path).frame(["y"])


def test_other_sheets_are_pointed_to(path):
    with pytest.raises(InputError, match="on the sheet 'More'; choose that with --sheet"):
        read_table(path).frame(["z"])
    with pytest.raises(InputError, match=r"is empty.*--sheet"):
        read_table(path, sheet="Blank")


def test_a_damaged_workbook_is_to_be_saved_again(path):
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="save it again"):
        read_table(path)

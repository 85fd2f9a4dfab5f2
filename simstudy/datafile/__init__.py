"""The one reader of users' CSV and Excel files.

Every cell is read as text first, so nothing is guessed: a stray `?` among numbers is an error
rather than the reason that a column becomes a factor.
"""

from simstudy.datafile.reader import read_table
from simstudy.datafile.table import Table

__all__ = ["Table", "read_table"]

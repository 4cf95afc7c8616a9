"""Users' tables: reading them as people save them, and turning their columns into numbers."""

from .read import read_table
from .table import Table

__all__ = ["Table", "read_table"]

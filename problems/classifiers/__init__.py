"""Formulas that tell two classes of a table's rows apart."""

"""Formulas as plain data: what is printed, what predicts, and what is exported."""

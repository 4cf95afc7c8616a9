"""Panels of restriction enzymes for PCR-RFLP typing."""

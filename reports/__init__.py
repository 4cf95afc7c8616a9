"""Charts, and the HTML report. Matplotlib is imported only once something is drawn."""

from .api import plot, report

__all__ = ["plot", "report"]

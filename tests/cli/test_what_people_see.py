import re
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from skerry.cli import app
from skerry.islands.results import display


@pytest.mark.parametrize("width", [50, 80])
def test_help_cuts_no_sentence_short(width):
    overview = CliRunner().invoke(app, ["--help"], terminal_width=width).stdout
    summaries = re.split(r"\n  (?=\w)", overview.partition("Commands:")[2])[1:]
    assert len(summaries) == len(app.registered_commands)
    assert [one for one in summaries if not re.search(r"\w\.$", one.strip())] == []


def test_a_line_of_progress_has_few_digits(monkeypatch, capsys):
    monkeypatch.setattr(display, "FIRST_LOG_SECONDS", 0)
    best = {"mass": 12345.678, "sag": 0.0123456789, "gain": -4.123105, "cost": 1}
    progress = SimpleNamespace(
        seed=1, evaluations=1500, backend="local", front_size=1, best_objectives=best, workers=0,
        fraction=0.25, seconds_left=61.7,
    )  # fmt: skip
    with display.Display() as show:
        show(progress)
        show(progress)
    assert capsys.readouterr().err.endswith(
        " 25% 1,500 evaluations; mass 12,346, sag 0.0123, gain -4.12; 0:01:02 left\n"
    )

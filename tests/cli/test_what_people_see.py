import re
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import distance, skerry
from typer.main import get_command
from typer.testing import CliRunner

from skerry import Problem, Reals, evolve
from skerry.cli import app
from skerry.islands.results import display


@pytest.mark.parametrize("width", [50, 80])
def test_help_cuts_no_sentence_short(width):
    overview = CliRunner().invoke(app, ["--help"], terminal_width=width).stdout
    summaries = re.split(r"\n  (?=\w)", overview.partition("Commands:")[2])[1:]
    assert len(summaries) == len(app.registered_commands)
    assert [one for one in summaries if not re.search(r"\w\.$", one.strip())] == []


@pytest.mark.parametrize("name", [command.name for command in app.registered_commands])
def test_a_commands_help_has_every_sentence_whole(name):
    def letters(text):
        return "".join(text.split())

    command = get_command(app).commands[name]
    shown = letters(CliRunner().invoke(app, [name, "--help"], terminal_width=50).stdout)
    for text in (command.help, *(one.help for one in command.params)):
        assert text.endswith((".", "]"))
        assert letters(text) in shown


@pytest.fixture
def line_of_progress(monkeypatch, capsys):
    def line(compiled_at=-60, may_stop_early=False):
        """After 21 seconds, in the last 10 of which the run has gone from 13% to 25%."""
        clock = SimpleNamespace(now=0)
        monkeypatch.setattr(display, "time", SimpleNamespace(monotonic=lambda: clock.now))
        monkeypatch.setattr(display, "seconds_since_compiling", lambda: max(clock.now - compiled_at, 0))
        best = {"mass": 12345.678, "sag": 0.0123456789, "gain": -4.123105, "cost": 1}
        progress = SimpleNamespace(
            seed=1, kind="generic", evaluations=1500, backend="local", front_size=1, best_objectives=best, workers=0,
            may_stop_early=may_stop_early,
        )  # fmt: skip
        with display.Display() as show:
            for clock.now, progress.fraction in ((0, 0.0), (11, 0.13), (21, 0.25)):
                show(progress)
        return capsys.readouterr().err.splitlines()[-1]

    return line


def test_a_line_of_progress_has_few_digits(line_of_progress):
    assert line_of_progress() == " 25% 1,500 evaluations; mass 12,346, sag 0.0123, gain -4.12; 0:01:03 left"


def test_no_time_is_promised_that_cannot_be_known(line_of_progress):
    assert "left" not in line_of_progress(compiled_at=19)
    assert line_of_progress(compiled_at=5).endswith("; 0:01:02 left")  # at the pace since then
    assert line_of_progress(may_stop_early=True).endswith("; at most 0:01:03 left")


@pytest.mark.parametrize("rest", ["slopes for intervals", "measuring again"])
def test_the_table_of_islands_adds_up_to_the_total(rest):
    space, rng, times = Reals([-5, -5], 5), np.random.default_rng(0), np.arange(9)
    if rest == "measuring again":
        problem = Problem(space, lambda genomes: distance(genomes) + rng.normal(size=len(genomes)))
    else:
        problem = Problem.least_squares(space, lambda line: line[0] + line[1] * times - np.sqrt(times))
    result = evolve(problem, seed=1, evaluations=600, out="run")
    table = skerry("show", "run").stdout.partition("What each island spent")[2]
    assert sum(map(int, re.findall(r"(\d+) +\d+%", table))) == result.evaluations
    assert rest in table.splitlines()[-1]

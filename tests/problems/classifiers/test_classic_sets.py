import functools
import hashlib
import http.server
import threading
from pathlib import Path

import pytest
from helpers import SHARED_DATA, needs_data

from skerry import SkerryError, load_problem
from skerry.problems.classifiers import classic_sets


def lines_of(table):
    return [",".join(row) for row in zip(*(column.to_pylist() for column in table.columns.values()), strict=True)]


def test_tic_tac_toe_has_the_known_counts():
    labels = classic_sets.tic_tac_toe_table().columns["x_wins"].to_pylist()
    assert (len(labels), labels.count("positive")) == (958, 626)


@needs_data
def test_the_generated_sets_equal_the_published_files(monkeypatch):
    uci = SHARED_DATA / "uci"
    assert lines_of(classic_sets.tic_tac_toe_table()) == (uci / "tic-tac-toe/tic-tac-toe.data").read_text().split()
    for file in (uci / "balloons").glob("*.data"):
        assert sorted(lines_of(classic_sets.balloons_table(file.stem))) == sorted(file.read_text().split()), file.name
    monkeypatch.setenv("SKERRY_DATA", str(uci))
    assert len(load_problem("trains").dataset.training) == 10
    assert len(load_problem("cryotherapy").dataset.test) == 27


@pytest.fixture
def served(monkeypatch, tmp_path):
    """A made-up Trains file behind a loopback server."""
    file = Path("served/trains/trains-transformed.data")
    file.parent.mkdir(parents=True)
    file.write_text("".join(f"{row % 3} " * 32 + ("east\n" if row < 5 else "west\n") for row in range(10)))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(classic_sets, "UCI", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(classic_sets.platformdirs, "user_cache_path", lambda name: tmp_path / name)
        monkeypatch.delenv("SKERRY_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_a_set_is_downloaded_once_and_checked(served, monkeypatch):
    with pytest.raises(SkerryError, match="not the expected file"):
        load_problem("trains")
    monkeypatch.setattr(classic_sets, "TRAINS_SHA256", hashlib.sha256(served.read_bytes()).hexdigest())
    first = load_problem("trains").fingerprint()
    served.unlink()
    assert load_problem("trains").fingerprint() == first


def test_a_failed_download_gives_the_address_and_where_to_put_the_file(served):
    with pytest.raises(SkerryError, match=r"(?s)http://127.*Cryotherapy.xlsx.*SKERRY_DATA"):
        load_problem("cryotherapy")

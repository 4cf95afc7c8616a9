import os

import pytest

# A test must never join a cluster that the developer happens to be using.
os.environ.pop("RAY_ADDRESS", None)


def pytest_collection_modifyitems(items):
    """The long files go first, so that neither core is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("tests", "runners"))


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def running_ray():
    """One private Ray for a module's tests, which Skerry uses as it would a caller's own."""
    from skerry.islands.runners.ray.session import ray_session

    with ray_session(None, processes=4):
        yield

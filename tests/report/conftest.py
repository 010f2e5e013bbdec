import importlib.util

import pytest


@pytest.fixture
def no_figures(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: name != "matplotlib" and find(name, *rest)
    )

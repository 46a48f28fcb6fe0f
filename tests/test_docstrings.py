"""Every public name explains itself, and its example runs as shown."""

import doctest
import pydoc

import gymnasium
import numpy as np
import pytest

import dsi

ONLY_RETURNED = {"Comparison", "Explanation", "Verification"}


@pytest.mark.parametrize("name", sorted(set(dsi.__all__) - ONLY_RETURNED))
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    modules = {"dsi": dsi, "np": np, "gymnasium": gymnasium}
    example = doctest.DocTestParser().get_doctest(getattr(dsi, name).__doc__, modules, name, "", 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted
    assert not failed


def test_help_shows_every_public_name():
    shown = pydoc.render_doc(dsi, renderer=pydoc.plaintext)
    assert set(dsi.__all__) <= set(dir(dsi))
    assert all(getattr(dsi, name).__doc__.splitlines()[0] in shown for name in dsi.__all__)

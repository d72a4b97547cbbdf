"""The fixtures that these tests share with the Rust tests of `gremio-llm`."""

import pytest

from testkit.world import REPOSITORY

ROOT = REPOSITORY / "crates/base/llm/tests/fixtures"


def each(pattern):
    """Runs a test on every fixture that matches, as `path`."""
    paths = sorted(ROOT.glob(pattern))
    assert paths, f"no fixture matches {pattern}"
    ids = [f"{path.parent.name}/{path.name}" for path in paths]
    return pytest.mark.parametrize("path", paths, ids=ids)

"""What becomes of a test that needs root."""
import os

import pytest


def require_root() -> None:
    """Skips the test for another user, except in CI, where no test may skip."""
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root")

"""What every test can use. Python 3.6 loads this file too, for tests/unit/board."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.checkout import collections_path

sys.path.insert(0, str(collections_path()))


@pytest.fixture(scope="session")
def samples():
    """Real reports and logs from GPU machines, which are too large and too private to commit."""
    folder = os.environ.get("NSIGHT_SAMPLES")
    if not folder:
        pytest.skip("NSIGHT_SAMPLES does not name a folder of sample reports")
    return Path(folder).resolve()

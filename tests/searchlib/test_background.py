import os
import sys

import pytest

from searchlib.background import NICENESS, background_threads


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux schedules threads singly")
def test_only_the_background_threads_step_back():
    own = os.nice(0)
    with background_threads(1, "test") as threads:
        assert threads.submit(os.nice, 0).result() == max(own, NICENESS)
    assert os.nice(0) == own

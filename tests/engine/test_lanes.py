import threading
import time

import numpy as np
import pytest

from grnjax.engine.lanes import Lanes, in_threads


def test_work_in_threads_stops_at_its_next_chunk_once_another_has_failed():
    began, chunks = threading.Event(), []

    def work(fails):
        if fails:
            began.wait()
            raise ValueError("one fold")
        for _ in range(3000):
            began.set()
            chunks.append(Lanes(1, 1).map(lambda lane: time.sleep(0.01) or lane, np.zeros(1)))

    with pytest.raises(ValueError, match="one fold"):
        list(in_threads(work, [True, False], 2))
    assert len(chunks) < 3000

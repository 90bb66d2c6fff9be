"""How every tool is timed."""

import time
from collections.abc import Callable
from typing import Any


def best_time(job: Callable[[], Any]) -> tuple[float, Any]:
    """Of three runs; of more, if they fit in 0.2 s; of fewer, once 2 s have gone."""
    times: list[float] = []
    while sum(times) < (2 if len(times) < 3 else 0.2):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result

"""The one way in which the other runtimes' latency is taken."""

import statistics
import time
from collections.abc import Callable


def median_milliseconds(run: Callable[[], object], seconds: float = 1.0) -> float:
    """`run` must wait for its work. It is timed 3 to 200 times, after two calls to warm up."""
    run()
    run()
    times: list[float] = []
    while len(times) < 3 or (sum(times) < seconds and len(times) < 200):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)

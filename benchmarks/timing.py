"""Times a piece of work in a process of its own, with compilation apart from the run."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jax


def peak_gb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


@contextmanager
def stopwatch() -> Iterator[dict[str, float]]:
    """Compilation is the time in which any thread traces, lowers, compiles or reads the cache."""
    spans, figures = [], {}

    def note(event: str, start: float, end: float, **_: object) -> None:
        if event.startswith("/jax/core/compile/"):
            spans.append((start, end))

    jax.monitoring.register_event_time_span_listener(note)
    began = time.time()
    yield figures
    total, compiling, reached = time.time() - began, 0.0, began
    for start, end in sorted(spans):
        compiling += max(end - max(start, reached), 0)
        reached = max(reached, end)
    figures |= {"compile_s": compiling, "run_s": total - compiling, "peak_gb": peak_gb()}


def in_own_process(
    work: Callable[..., Any],
    *arguments: object,
    environment: Mapping[str, str] | None = None,
    seconds: float | None = None,
) -> Any:
    """By default without a compilation cache. None if it takes longer than `seconds`."""
    before = dict(os.environ)
    os.environ.update(environment or {"JAX_ENABLE_COMPILATION_CACHE": "false"})
    try:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply_async(work, arguments).get(seconds)
    except multiprocessing.TimeoutError:
        return None
    finally:
        os.environ.clear()
        os.environ.update(before)

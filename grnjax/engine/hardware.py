"""The cores, devices and processes that a run can use."""

import os
from typing import Any

import jax
from jax.experimental import multihost_utils


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_devices() -> list[jax.Device]:
    """All of this process's, unless the caller chose one with `jax.default_device`."""
    chosen = jax.default_device.value
    if chosen is None:
        return jax.local_devices()
    return jax.local_devices(backend=chosen)[:1] if isinstance(chosen, str) else [chosen]


def on_accelerator() -> bool:
    return usable_devices()[0].platform != "cpu"


def in_lockstep() -> bool:
    """Whether lanes run under `vmap`. On one CPU device that would leave all cores but one idle."""
    return on_accelerator() or len(usable_devices()) > 1


def from_first_process(value: Any) -> Any:
    """So that all processes act alike on what only one can know, such as the time or a file."""
    return multihost_utils.broadcast_one_to_all(value) if jax.process_count() > 1 else value

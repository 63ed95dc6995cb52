"""Decides, before anything is compiled, how many lanes can run at once."""

from typing import NamedTuple

import psutil

from grnjax.engine import hardware
from grnjax.engine.job import Job
from grnjax.errors import require

GB = 2**30
# Python, the libraries and the compiler.
_OVERHEAD = 1.0 * GB
# Allocators and other programs need room too.
_SHARE = 0.7
# For an allocator that does not tell the size.
_SMALL_CARD = 8 * GB


class Needs(NamedTuple):
    """Estimates in bytes, each with the advice that lowers it."""

    lane: float
    """While one chain or refit runs."""
    lane_advice: str
    kept: float
    """On the host, for all draws and the work of summarising them."""
    kept_advice: str


def lanes_at_once(needs: Needs, job: Job) -> int:
    """On one device. Refuses a job of which not even one lane fits."""
    host = job.memory_gb * GB if job.memory_gb else psutil.virtual_memory().total
    devices = hardware.usable_devices()
    on_host = 0 if hardware.on_accelerator() else needs.lane * len(devices)
    least = _OVERHEAD + needs.kept + on_host
    require(
        least <= host,
        f"This run needs about {least / GB:.1f} GB of memory, and "
        f"{'may take' if job.memory_gb else 'the machine has'} {host / GB:.1f} GB. "
        f"{needs.kept_advice if needs.kept > on_host else needs.lane_advice}",
    )
    if on_host:
        return 1 + int(max(_SHARE * host - least, 0) // on_host)
    stats = [device.memory_stats() or {} for device in devices]
    room = _SHARE * min(each.get("bytes_limit", _SMALL_CARD) for each in stats)
    require(
        needs.lane <= room,
        f"This run needs about {needs.lane / GB:.1f} GB on the {devices[0].device_kind}, which has "
        f"room for {room / GB:.1f} GB. {needs.lane_advice} With JAX_PLATFORMS=cpu it runs on the "
        "CPU.",
    )
    return int(room // needs.lane)

"""Keeps traced programs on disk. JAX's own cache saves their compilation, but not their tracing.

Only the command line turns this on: it runs no code but ours and our dependencies', so the name of
a file can stand for all that decides the program.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
from jaxtyping import Array, PyTree

from grnjax.data.files import make_folder, staged
from grnjax.errors import InputError

_PACKAGE = Path(__file__).parents[1]
_TRACED_LIBRARIES = "jax jaxlib numpy scipy numpyro equinox diffrax optax"
# Only the same jaxlib reads a program, so its kernels need not be those that later ones keep.
_ANY_KERNEL = [jax.export.DisabledSafetyCheck.custom_call("ALL")]

folder: Path | None = None


def call(function: Callable[..., PyTree], *arguments: Any) -> PyTree:
    """`function(*arguments)` within `jit`. All but the arrays must pickle, as by name."""
    if folder is None:
        return function(*arguments)
    arrays, rest = eqx.partition(arguments, eqx.is_array)
    leaves, layout = jax.tree.flatten(arrays)
    types = [(leaf.shape, str(leaf.dtype), jax.typeof(leaf).weak_type) for leaf in leaves]
    identity = pickle.dumps((function, rest, layout, types, _surroundings()))
    path = folder / f"grnjax-{hashlib.sha256(identity).hexdigest()}"
    try:
        program, returned = pickle.loads(path.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):
        program, returned = _traced(
            lambda given: function(*eqx.combine(jax.tree.unflatten(layout, given), rest)), leaves
        )
        # A full disk only costs the next run its head start.
        with suppress(InputError):
            make_folder(folder)
            with staged(folder) as scratch:
                (scratch / path.name).write_bytes(pickle.dumps((program, returned)))
    # The first run takes this way too, so that the next finds the same machine code in the cache.
    return jax.tree.unflatten(returned, jax.export.deserialize(program).call(leaves))


compiled_call = eqx.filter_jit(call)


def _traced(function: Callable[[list[Array]], PyTree], like: list[Array]) -> tuple[bytearray, Any]:
    """The program, and the layout of what it returns, which JAX could not store itself."""
    layouts = []

    def flat(given: list[Array]) -> list[Array]:
        leaves, layout = jax.tree.flatten(function(given))
        layouts.append(layout)
        return leaves

    exported = jax.export.export(jax.jit(flat), disabled_checks=_ANY_KERNEL)(like)
    return exported.serialize(), layouts[0]


def _surroundings() -> tuple[object, ...]:
    settings = sorted(item for item in os.environ.items() if item[0].startswith(("JAX_", "EQX_")))
    hardware = jax.default_backend(), jax.local_device_count()
    return _code(), settings, hardware, jax.enable_x64.value


@cache
def _code() -> list[object]:
    sources = [path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))]
    return [hashlib.sha256(b"".join(sources)).digest(), *map(version, _TRACED_LIBRARIES.split())]

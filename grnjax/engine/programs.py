"""Compiles functions, and keeps their traced programs on disk once `enable_cache` has been called.

JAX's own cache saves the compilation but not the tracing, which takes seconds for a sampler.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache as memoised
from functools import partial
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import jaxlib
from jaxtyping import Array, PyTree
from numpyro.distributions import Distribution

from grnjax.data.files import make_folder, staged
from grnjax.engine import cache, hardware
from grnjax.engine.fingerprint import fingerprint
from grnjax.errors import InputError

# Only the same jaxlib reads a program, so its kernels need not be those that later ones keep.
_ANY_KERNEL = [jax.export.DisabledSafetyCheck.custom_call("ALL")]
_SEAL_SIZE = hashlib.sha256().digest_size
# This compiles in little more than half the time, and runs as fast.
_CPU_OPTIONS = {"xla_cpu_use_fusion_emitters": False}
QUICK_COMPILATION: dict[str, Any] = {
    "xla_backend_optimization_level": 1,
    "xla_llvm_disable_expensive_passes": True,
}
"""Saves a quarter more. Large arrays then take a seventh longer, and small ones less."""
NO_OPTIMISATION: dict[str, Any] = {"xla_backend_optimization_level": 0}
"""For little work. It compiles in a third of the time, and runs seven times as long."""


def compiled(function: Callable[..., PyTree], **jit_options: Any) -> Callable[..., PyTree]:
    """As `jax.jit(function)`."""
    jitted = jax.jit(partial(_call, function), **jit_options)
    return lambda *arguments: jitted(*_by_name(arguments))


def compiled_call(function: Callable[..., PyTree], *arguments: Any, **options: Any) -> PyTree:
    """`function(*arguments)`, compiled for their arrays with all else as constants.

    The options are for the compiler of a CPU.
    """
    chosen = {} if hardware.on_accelerator() else cpu_options(**options)
    return _filtered_call(tuple(chosen.items()))(function, *_by_name(arguments))


def cpu_options(**more: Any) -> dict[str, Any]:
    """Those that this version of XLA knows."""
    # Every part costs time of its own, and there are 32 by default.
    parts = {"xla_cpu_parallel_codegen_split_count": min(hardware.usable_cores(), 32)}
    options = _CPU_OPTIONS | parts | more
    if _compiles(tuple(options.items())):
        return options
    return {name: value for name, value in options.items() if _compiles(((name, value),))}


@memoised
def _compiles(options: tuple[tuple[str, Any], ...]) -> bool:
    try:
        jax.jit(lambda: None).lower().compile(dict(options))
    except jax.errors.JaxRuntimeError:
        return False
    return True


def packed(tree: PyTree) -> PyTree:
    """For a constant of many calls: the function gets `tree`, but no call has to take it apart."""
    return _Packed(*jax.tree.flatten(_by_name(tree)))


class _Packed(eqx.Module):
    leaves: list[Any]
    layout: Any = eqx.field(static=True)

    def as_given(self) -> PyTree:
        return _as_given(jax.tree.unflatten(self.layout, self.leaves))


class _NamedFields(eqx.Module):
    """A NumPyro distribution, whose own leaves come in an order that differs between processes.

    With that order a second run would miss JAX's cache, or hand a kept program one parameter in
    place of another.
    """

    data: dict[str, Any]
    kind: type[Distribution] = eqx.field(static=True)
    constants: tuple[tuple[str, Any], ...] = eqx.field(static=True)

    @classmethod
    def of(cls, distribution: Distribution) -> "_NamedFields":
        kind, (data, constants) = type(distribution), distribution.tree_flatten()
        return cls(
            _by_name(dict(zip(kind.gather_pytree_data_fields(), data, strict=True))),
            kind,
            tuple(sorted(zip(kind.gather_pytree_aux_fields(), constants, strict=True))),
        )

    def as_given(self) -> Distribution:
        data, constants = _as_given(self.data), dict(self.constants)
        return self.kind.tree_unflatten(
            tuple(constants[name] for name in self.kind.gather_pytree_aux_fields()),
            tuple(data[name] for name in self.kind.gather_pytree_data_fields()),
        )


def _replaced(kind: Any, replace: Callable[[Any], Any], tree: PyTree) -> PyTree:
    return jax.tree.map(
        lambda node: replace(node) if isinstance(node, kind) else node,
        tree,
        is_leaf=lambda node: isinstance(node, kind),
    )


_by_name = partial(_replaced, Distribution, _NamedFields.of)
_as_given = partial(_replaced, _NamedFields | _Packed, lambda node: node.as_given())


def _call(function: Callable[..., PyTree], *arguments: Any) -> PyTree:
    program = None
    if cache.folder is not None and (name := _name(function, arguments)):
        program = _read(cache.folder / name)
        if program is None and (program := _traced(function, arguments)):
            _write(cache.folder / name, program)
    if program is None:
        return function(*_as_given(arguments))
    # The first run takes this way too, so that the next finds the same machine code in the cache.
    serialized, places = pickle.loads(program)
    arrays = jax.tree.leaves(eqx.filter(arguments, eqx.is_array))
    outcome = jax.export.deserialize(serialized).call(arrays)
    return jax.tree.map(outcome.__getitem__, places)


@memoised
def _filtered_call(options: tuple[tuple[str, Any], ...]) -> Callable[..., PyTree]:
    jit: Any = eqx.filter_jit
    return jit(_call, compiler_options=dict(options))


def _name(function: Callable[..., PyTree], arguments: PyTree) -> str | None:
    """After all that decides the program. None if that cannot be known."""
    leaves, layout = jax.tree.flatten(arguments)
    types = [repr(jax.typeof(leaf)) if eqx.is_array(leaf) else [leaf] for leaf in leaves]
    settings = [(name, repr(value)) for name, value in jax.config.values.items()]
    settings += [item for item in os.environ.items() if item[0].startswith("EQX_")]
    machine = jax.__version__, jaxlib.__version__, _platform(), len(hardware.usable_devices())
    digest = fingerprint((function, layout, types, sorted(settings), machine, _traced))
    return digest and f"grnjax-{digest}"


def _traced(function: Callable[..., PyTree], arguments: PyTree) -> bytes | None:
    """The program, and its outcome with each array's place in the list that the program returns.

    None if it calls back to Python, as equinox's errors do, or returns what cannot be pickled.
    """
    arrays, rest = eqx.partition(arguments, eqx.is_array)
    leaves, layout = jax.tree.flatten(arrays)
    places = []

    def flat(given: list[Array]) -> list[Array]:
        whole = _as_given(eqx.combine(jax.tree.unflatten(layout, given), rest))
        outcome, outcome_layout = jax.tree.flatten(function(*whole))
        places.append(jax.tree.unflatten(outcome_layout, range(len(outcome))))
        return outcome

    export = jax.export.export(jax.jit(flat), platforms=[_platform()], disabled_checks=_ANY_KERNEL)
    try:
        return pickle.dumps((export(leaves).serialize(), places[0]))
    except (NotImplementedError, pickle.PicklingError, AttributeError):
        return None


def _platform() -> str:
    return jax.export.default_export_platform() if hardware.on_accelerator() else "cpu"


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        content = path.read_bytes()
        if content[:_SEAL_SIZE] == _seal(path, content[_SEAL_SIZE:]):
            return content[_SEAL_SIZE:]
    return None


def _write(path: Path, program: bytes) -> None:
    # A full disk only costs the next run its head start.
    with suppress(InputError):
        make_folder(path.parent)
        with staged(path.parent) as scratch:
            (scratch / path.name).write_bytes(_seal(path, program) + program)


def _seal(path: Path, program: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + program).digest()

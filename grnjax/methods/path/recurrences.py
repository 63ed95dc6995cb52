"""The filter's two recurrences along the nodes, which are the leading axis.

A CPU takes them node by node. On an accelerator every node would cost several kernel launches, so
there each node's step is composed with those 1, 2, 4, ... nodes before it (Hillis and Steele 1986).
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array


def accumulate(carry: Array, inputs: Array) -> Array:
    """y[k] = carry[k] × y[k - 1] + inputs[k]"""
    return jax.lax.platform_dependent(carry, inputs, cpu=_sums_in_turn, default=_sums_by_doubling)


def predicted_variances(memory: Array, process: Array, seen: Array) -> Array:
    """Of the level at each node given the observations before it, whose variances are `seen`."""
    return jax.lax.platform_dependent(
        memory, process, seen, cpu=_variances_in_turn, default=_variances_by_doubling
    )


def before(values: Array, first: float, span: int = 1) -> Array:
    """What stood `span` nodes earlier."""
    padding = [(span, -span, 0)] + [(0, 0, 0)] * (values.ndim - 1)
    return jax.lax.pad(values, jnp.asarray(first, values.dtype), padding)


def _sums_in_turn(carry: Array, inputs: Array) -> Array:
    def step(earlier: Array, node: tuple[Array, Array]) -> tuple[Array, Array]:
        now = node[0] * earlier + node[1]
        return now, now

    return jax.lax.scan(step, jnp.zeros_like(inputs[0]), (carry, inputs))[1]


def _sums_by_doubling(carry: Array, inputs: Array) -> Array:
    for span in _spans(len(inputs)):
        inputs, carry = inputs + carry * before(inputs, 0, span), carry * before(carry, 0, span)
    return inputs


def _variances_in_turn(memory: Array, process: Array, seen: Array) -> Array:
    def step(posterior: Array, node: tuple[Array, ...]) -> tuple[Array, Array]:
        memory, process, seen = node
        predicted = memory**2 * posterior + process
        return predicted * seen / (predicted + seen), predicted

    return jax.lax.scan(step, jnp.zeros_like(seen[0]), (memory, process, seen))[1]


def _variances_by_doubling(memory: Array, process: Array, seen: Array) -> Array:
    """Any run of nodes turns a posterior variance v into floor + gain × v / (1 + heard × v).

    All three are positive, so no digits cancel (Särkkä and García-Fernández 2021).
    """
    share = seen / (process + seen)
    floor, gain, heard = process * share, (memory * share) ** 2, memory**2 / (process + seen)
    for span in _spans(len(seen)):
        first_floor, first_gain = before(floor, 0, span), before(gain, 1, span)
        damping = 1 / (1 + heard * first_floor)
        floor, gain, heard = (
            floor + gain * first_floor * damping,
            gain * first_gain * damping**2,
            before(heard, 0, span) + first_gain * heard * damping,
        )
    return memory**2 * before(floor, 0) + process


def _spans(nodes: int) -> list[int]:
    return [2**level for level in range((nodes - 1).bit_length())]

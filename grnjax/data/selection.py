"""Which genes go into an inference: those asked for, those that respond, those that vary at all."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from jaxtyping import Bool

from grnjax.data.measurements import Measurements
from grnjax.data.response import response
from grnjax.errors import InputError, listing, require, require_count, unknown_name

log = logging.getLogger("grnjax")

Data = TypeVar("Data", bound=Measurements)


def chosen_genes(
    data: Measurements,
    genes: Sequence[str] | None,
    top: int | None,
    min_fold_change: float | None,
    max_p_value: float | None,
    max_adjusted_p_value: float | None,
) -> list[str]:
    known = set(data.genes)
    if strangers := [name for name in (genes if genes is not None else ()) if name not in known]:
        rest = f" Not there either: {listing(strangers[1:])}." if strangers[1:] else ""
        raise InputError(f"{unknown_name('gene', strangers[0], data.genes)}{rest}")
    chosen = list(data.genes if genes is None else genes)
    given = {"p_value": max_p_value, "adjusted_p_value": max_adjusted_p_value}
    cut_offs = {column: most for column, most in given.items() if most is not None}
    if top is None and min_fold_change is None and not cut_offs:
        return chosen
    if top is not None:
        require_count("top", top, 1)
    table = response(data)
    table = table[table.index.isin(chosen) & (table["statistic"] > 0)]
    if min_fold_change is not None:
        require(min_fold_change >= 1, "A fold change is at least 1: 2 means doubled or halved.")
        require(data.scale, "A fold change needs the scale of the values: give --scale or scale=.")
        table = table[table["log2_fold_change"].abs() >= np.log2(min_fold_change) - 1e-12]
    for column, most in cut_offs.items():
        require(0 < most <= 1, "The p-value cut-off must be above 0 and at most 1.")
        require(
            table[column].notna().all(),
            "A p-value needs replicates, and these data have none. Select by top or fold change.",
        )
        table = table[table[column] <= most]
    require(len(table), "No gene responds enough to be selected. Loosen the cut-offs.")
    if top is not None and len(table) < top:
        log.warning("Only %d genes respond enough, of the %d asked for.", len(table), top)
    return list(table.index[:top])


def flat_genes(data: Measurements) -> dict[str, list[str]]:
    """The genes whose values say nothing about dynamics, by kind."""
    empty = np.isnan(data.values).all(axis=0)
    flat = _is_flat(data.values) | _is_flat(data.normalized())
    zero = flat & (np.fmax.reduce(data.values, axis=0) == 0)
    # An inhibitor changes what a gene does while its level stays put.
    inhibited = np.isin(data.genes, [i.gene for i in data.interventions if i.kind == "activity"])
    kinds = {"never measured": empty, "always zero": zero, "constant": flat & ~zero & ~inhibited}
    names = np.array(data.genes)
    return {kind: names[mask].tolist() for kind, mask in kinds.items() if mask.any()}


def _is_flat(values: np.ndarray) -> Bool[np.ndarray, " genes"]:
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    return high - low <= 1e-12 * np.abs(high)


def ready_for_inference(data: Data) -> Data:
    """The data less their flat genes, which every method would have to guess about.

    A flat gene has nothing to explain, and its effect on others cannot be told from their basal
    synthesis.
    """
    flat = flat_genes(data)
    if not flat:
        return data
    dropped = {gene for genes in flat.values() for gene in genes}
    require(len(dropped) < len(data.genes), "No gene changes, so there is nothing to infer.")
    for each in data.interventions:
        require(
            each.gene not in flat.get("never measured", ()),
            f"{each.gene!r} has an intervention but no values. Give that as a stimulus instead.",
        )
    for kind, genes in flat.items():
        log.warning("Left out as %s: %s.", kind, listing(genes))
    changes = tuple(each for each in data.interventions if each.gene not in dropped)
    varying = [gene for gene in data.genes if gene not in dropped]
    return replace(data, interventions=changes).of_genes(varying)

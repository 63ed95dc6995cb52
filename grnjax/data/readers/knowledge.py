"""Prior knowledge from edge lists."""

from typing import Any

from grnjax.data.prior import KnownEdge, Prior
from grnjax.data.readers.conditions import share
from grnjax.data.readers.edges import edge_list, names_edges, signs
from grnjax.data.tables.cells import Source
from grnjax.data.tables.table import one_table
from grnjax.errors import located

_MODES = {"": "flexible", "na": "flexible", "flex": "flexible", "fixed": "fix"}


def read_prior(source: Source) -> Prior:
    """Known edges, from a table `source,target[,sign][,strength][,mode][,evidence]`."""
    edges = edge_list(one_table(source, names_edges))
    table = edges.table
    strength, mode, evidence = (table.find([name]) for name in ("strength", "mode", "evidence"))
    known = []
    for row, sign in enumerate(signs(edges)):
        word = "" if mode is None else table.cells[row, mode].casefold()
        chosen: Any = _MODES.get(word, word)
        label = "" if evidence is None else table.cells[row, evidence]
        belief = 0.5 if strength is None else share(table, row, strength, 0.5)
        with located(table.place(row)):
            known.append(
                KnownEdge(
                    edges.sources[row],
                    edges.targets[row],
                    sign,
                    belief,
                    chosen,
                    (label,) * bool(label),
                )
            )
    with located(table.name):
        return Prior(tuple(known))

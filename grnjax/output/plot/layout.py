"""Where the nodes of a network go."""

import math
from itertools import combinations

import networkx as nx
import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment

from grnjax.output.graph import Graph

MOST_ON_A_RING = 16


def positions(graph: Graph) -> dict[str, Float[np.ndarray, "2"]]:
    """Points in the square from -1 to 1: a ring for a small network, a lattice for a large one."""
    names = list(graph.nodes)
    index = {name: place for place, name in enumerate(names)}
    links = {(index[edge.source], index[edge.target]) for edge in graph.edges}
    pairs = np.array(sorted(links), int).reshape(-1, 2)
    points = (_ring if len(names) <= MOST_ON_A_RING else _lattice)(len(names), pairs)
    return dict(zip(names, points, strict=True))


def _ring(count: int, pairs: np.ndarray) -> np.ndarray:
    """No edge passes through a node here. Nodes swap seats while that shortens the edges."""
    angles = np.pi / 2 - 2 * np.pi * np.arange(count) / count
    seats = np.stack([np.cos(angles), np.sin(angles)], axis=1)

    def length(points: np.ndarray) -> float:
        return np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1).sum()

    for _ in range(4):
        for one, other in combinations(range(1, count), 2):
            swapped = seats.copy()
            swapped[[one, other]] = seats[[other, one]]
            if length(swapped) < length(seats) - 1e-9:
                seats = swapped
    return seats


def _lattice(count: int, pairs: np.ndarray) -> np.ndarray:
    """A force-directed layout, snapped to a staggered lattice so that no labels overlap."""
    skeleton = nx.empty_graph(count)
    skeleton.add_edges_from(pairs.tolist())
    distance = nx.floyd_warshall_numpy(skeleton)
    distance[np.isinf(distance)] = distance[np.isfinite(distance)].max() + 1
    if count <= 300:
        placed = nx.kamada_kawai_layout(skeleton, dist=dict(enumerate(map(_by_index, distance))))
    else:
        placed = nx.spring_layout(skeleton, seed=0)
    loose = np.array([placed[node] for node in range(count)])
    loose = 2 * (loose - loose.min(axis=0)) / np.maximum(np.ptp(loose, axis=0), 1e-9) - 1
    columns = math.ceil(math.sqrt(1.3 * count))
    rows = math.ceil(2 * count / columns)
    row, column = np.divmod(np.arange(rows * columns), columns)
    across = (column + row % 2 / 2) / (columns - 0.5)
    seats = 2 * np.stack([across, row / (rows - 1)], axis=1) - 1
    return seats[linear_sum_assignment(((loose[:, None] - seats) ** 2).sum(axis=2))[1]]


def _by_index(row: np.ndarray) -> dict[int, float]:
    return dict(enumerate(row))

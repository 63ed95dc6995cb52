"""Where the nodes of a network go."""

import math
from itertools import combinations

import networkx as nx
import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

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
    """Seats on a staggered lattice, so that no labels overlap. Nodes without edges sit below."""
    linked = np.unique(pairs)
    lone = np.setdiff1d(np.arange(count), linked)
    columns = math.ceil(math.sqrt(1.3 * count))
    upper = math.ceil(2 * len(linked) / columns)
    rows = upper + math.ceil(len(lone) / columns)
    row, column = np.divmod(np.arange(rows * columns), columns)
    seats = np.stack([(column + row % 2 / 2) / (columns - 0.5), row / (rows - 1)], axis=1)
    points = np.empty((count, 2))
    points[lone] = seats[upper * columns :][: len(lone)]
    if len(linked):
        free = seats[: upper * columns]
        loose = _force_directed(np.searchsorted(linked, pairs)) * free.max(axis=0)
        points[linked] = free[linear_sum_assignment(cdist(loose, free, "sqeuclidean"))[1]]
    return (2 * points - 1) * [1, -1]


def _force_directed(pairs: np.ndarray) -> np.ndarray:
    """In the unit square, by rank along each axis, so that no outlier squeezes the others."""
    count = pairs.max() + 1
    skeleton = nx.empty_graph(count)
    skeleton.add_edges_from(pairs.tolist())
    if count <= 300:
        distance = nx.floyd_warshall_numpy(skeleton)
        distance[np.isinf(distance)] = distance[np.isfinite(distance)].max() + 1
        placed = nx.kamada_kawai_layout(skeleton, dist=dict(enumerate(map(_by_index, distance))))
    else:
        placed = nx.spring_layout(skeleton, seed=0)
    loose = np.array([placed[node] for node in range(count)])
    return (loose.argsort(axis=0).argsort(axis=0) + 0.5) / count


def _by_index(row: np.ndarray) -> dict[int, float]:
    return dict(enumerate(row))

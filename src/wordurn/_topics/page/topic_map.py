"""Place topics on a plane, with like ones near each other.

Most pairs of topics share almost nothing, so plain scaling heaps them in the middle. Distances are
therefore measured along a graph of near neighbours, and the layout weighs short ones most.
"""

from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._topics.summaries.ranking import largest
from wordurn._topics.summaries.similarity import classical_scaling

_NEIGHBOURS = 3
_COVERED = 0.24  # The share of the unit square that the circles take up.


class TopicMap(NamedTuple):
    centres: Floats  # [topic, x or y]
    radii: Floats
    overlaps: Floats  # [topic, topic]: Bhattacharyya's
    nearest: Array  # [topic, rank]


def topic_map(phi: Floats, shares: Floats) -> TopicMap:
    roots = np.sqrt(phi, dtype=np.float32)
    overlaps = np.minimum(roots @ roots.T, 1).astype(np.float64)
    nearest = largest(overlaps - 2 * np.eye(len(phi)), _NEIGHBOURS)[:, : len(phi) - 1]
    radii = np.sqrt(_COVERED / np.pi * np.maximum(shares, 0.1 / len(phi)))
    if len(phi) == 1:
        return TopicMap(np.zeros((1, 2)), radii, overlaps, nearest)
    points = _lay_out(_path_lengths(overlaps, nearest))
    points /= max(np.ptp(points.real), np.ptp(points.imag))
    points = _separate(points, radii)
    return TopicMap(np.column_stack([points.real, points.imag]), radii, overlaps, nearest)


def _path_lengths(overlaps: Floats, nearest: Array) -> Floats:
    from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path

    lengths = 0.05 - np.log(np.maximum(overlaps, 0.01))
    linked = minimum_spanning_tree(lengths).toarray() > 0
    np.put_along_axis(linked, nearest, True, axis=1)
    paths: Floats = shortest_path(np.where(linked, lengths, 0), directed=False)
    return paths


def _lay_out(distances: Floats) -> Array:
    """Classical scaling, then stress majorisation. Points are complex numbers."""
    n = len(distances)
    points: Array = classical_scaling(distances) @ [1, 1j]
    points += 1e-3 * np.exp(1j * np.arange(n))  # No two may start in one place.
    weights = (1 - np.eye(n)) / (distances + np.eye(n)) ** 2
    for _ in range(_rounds(n)):
        directions, _ = _apart(points)
        wanted = (weights * (points + distances * directions)).sum(axis=1) / weights.sum(axis=1)
        points = (points + wanted) / 2
    return points


def _separate(points: Array, radii: Floats) -> Array:
    """Push apart the circles that touch."""
    room = radii[:, None] + radii + 0.1 / np.sqrt(len(points))
    for _ in range(_rounds(len(points))):
        directions, distances = _apart(points)
        points = points + (np.maximum(room - distances, 0) * directions).sum(axis=1) / 3
    return points


def _apart(points: Array) -> tuple[Array, Floats]:
    offsets = points[:, None] - points
    distances = np.abs(offsets)
    return offsets / np.maximum(distances, 1e-12), distances


def _rounds(n: int) -> int:
    return min(max(30_000 // n, 20), 150)

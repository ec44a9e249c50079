"""Which fields inform each other: those that touch, and those whose season has been most alike."""

from typing import Any

import numpy as np

_SIMILAR, _DIMENSIONS = 3, 5


def parcel_edges(units: Any, summary: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """(2, count) sources and targets among the usable rows of a table or a GeoDataFrame.

    Args:
        summary: (features, units), each unit's series up to the day asked about.
    """
    nodes = np.flatnonzero(usable)
    edges = _similar(summary[:, nodes].T)
    if hasattr(units, "crs"):
        edges = np.hstack([edges, _touching(units.geometry.to_numpy()[nodes])])
    pairs = np.unique(edges[0] * len(nodes) + edges[1])
    return nodes[np.stack(np.divmod(pairs, max(1, len(nodes))))].astype(np.int64)


def _touching(shapes: np.ndarray) -> np.ndarray:
    import shapely

    # Points that share a place would link all to all, and they are not parcels.
    shapes = shapes.copy()
    shapes[~(shapely.area(shapes) > 0)] = None
    edges = shapely.STRtree(shapes).query(shapes, "intersects")
    return edges[:, edges[0] != edges[1]]


def _similar(points: np.ndarray) -> np.ndarray:
    """Each point hears from its nearest. The links are one-way, so a typical field is no hub."""
    from scipy.spatial import KDTree

    # Equal series are one place in the search, so they get equal neighbours and cannot slow it.
    rows = np.ascontiguousarray(points).view(f"V{points.itemsize * points.shape[1]}").ravel()
    _, first, place = np.unique(rows, return_index=True, return_inverse=True)
    if len(first) <= _SIMILAR:
        return np.zeros((2, 0), np.int64)
    centred = points[first] - points[first].mean(0, dtype=float)
    # A tree is only quick in a few dimensions, and a few hold most of what varies.
    projected = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_DIMENSIONS:]
    nearest = KDTree(projected).query(projected, _SIMILAR + 1)[1][:, 1:]
    return np.stack([first[nearest[place]].ravel(), np.repeat(np.arange(len(points)), _SIMILAR)])

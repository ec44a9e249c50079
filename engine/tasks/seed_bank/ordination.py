"""Non-metric multidimensional scaling, and its picture."""

import numpy as np
from scipy.optimize import isotonic_regression, minimize
from scipy.spatial.distance import pdist, squareform

from ...outputs.preview import data_url
from ...outputs.templates import render
from .measures import shares

_STARTS = 4
_SIZE, _MARGIN = 640, 30


def _stress(flat: np.ndarray, dissimilarity: np.ndarray) -> tuple[float, np.ndarray]:
    """Kruskal's stress 1, squared, and its gradient. Tied dissimilarities may take any order, as in vegan."""
    points = flat.reshape(-1, 2)
    distance = np.maximum(pdist(points), 1e-12)
    order = np.argsort(dissimilarity + distance / distance.max() * 1e-10)
    residual = np.empty_like(distance)
    residual[order] = distance[order] - isotonic_regression(distance[order]).x
    total = distance @ distance
    stress = residual @ residual / total
    pull = squareform(2 * (residual / distance - stress) / total)
    return stress, (pull.sum(1)[:, None] * points - pull @ points).ravel()


def nmds(abundance: np.ndarray) -> tuple[np.ndarray, float]:
    """Two axes for the rows, from the Bray-Curtis dissimilarity of their proportions, and the stress."""
    dissimilarity = pdist(shares(abundance), "braycurtis").round(9)
    squares = squareform(dissimilarity) ** 2
    values, vectors = np.linalg.eigh(squares.mean(0) + squares.mean(1)[:, None] - squares - squares.mean())
    principal = vectors[:, -2:] * np.sqrt(values[-2:].clip(1e-6))
    random = np.random.default_rng(0)
    starts = [
        principal + random.normal(0, principal.std() * (n / 2 + 0.01), principal.shape)
        for n in range(_STARTS)
    ]
    settings = {"maxiter": 150, "ftol": 1e-7, "gtol": 1e-7}
    fits = [
        minimize(_stress, x.ravel(), (dissimilarity,), "L-BFGS-B", True, options=settings) for x in starts
    ]
    best = min(fits, key=lambda fit: fit.fun)
    points = best.x.reshape(-1, 2) - best.x.reshape(-1, 2).mean(0)
    return points @ np.linalg.svd(points, full_matrices=False)[2].T, float(np.sqrt(best.fun))


def pair_chart(points: np.ndarray, names: list[str]) -> str:
    """``points`` has the seed banks, then their vegetation. Both axes have one scale, since only distances count."""
    span = np.ptp(points, axis=0)
    scale = (_SIZE - 2 * _MARGIN) / max(span.max(), 1e-9)
    placed = ((points - points.min(0)) * scale + (_MARGIN, _MARGIN + 20)).round(1)
    pairs = list(zip(names, *np.split(placed, 2), strict=True))
    page = render("pairs.svg", pairs=pairs, width=_SIZE, height=round(span[1] * scale) + 2 * _MARGIN + 30)
    return data_url(page.encode(), "image/svg+xml")

"""The graph of units, as a stencil on a raster or as torch-geometric edges (formula 19)."""

import math
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

NEIGHBOURS = tuple((row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column)


class Graph(Protocol):
    """Moves (1, channels, units) values along edges."""

    def neighbours(self, values: Tensor) -> Tensor:
        """The sum over each unit's neighbours, divided by the root of both degrees."""

    def downhill(self, values: Tensor) -> Tensor | None:
        """The value of the unit that each unit drains to, or None without flow edges."""


def shifts(images: Tensor) -> list[Tensor]:
    """For each of NEIGHBOURS, the images as seen from one step away. Zero beyond the edge."""
    padded = functional.pad(images, (1, 1, 1, 1))
    cut = {-1: slice(0, -2), 0: slice(1, -1), 1: slice(2, None)}
    return [padded[..., cut[row], cut[column]] for row, column in NEIGHBOURS]


def descents(elevation: Tensor, known: Tensor) -> Tensor:
    """(8, ...) drop per pixel of distance to each neighbour; 0 where either height is unknown."""
    around = zip(NEIGHBOURS, shifts(elevation), shifts(known), strict=True)
    return torch.stack([(elevation - other) * ok / math.hypot(*step) for step, other, ok in around]) * known


class Stencil:
    """Pixels linked to their 8 neighbours and, given a DEM, to the one of steepest descent.

    Args:
        seen: (images, height, width), 1 where a pixel is a node.
        drops: The result of ``descents``.
    """

    def __init__(self, seen: Tensor, drops: Tensor | None = None) -> None:
        self.seen = seen
        degree = self._ring(seen[None])[0]
        self.norm = seen * torch.rsqrt(degree.clamp(min=1))
        self.flow = None
        if drops is not None:
            steepest, direction = drops.max(0)
            drains = seen * (steepest > 0).to(seen.dtype)
            self.flow = [
                drains * (direction == index).to(seen.dtype) * there
                for index, there in enumerate(shifts(seen))
            ]

    @staticmethod
    def _ring(images: Tensor) -> Tensor:
        return functional.avg_pool2d(images, 3, stride=1, padding=1, count_include_pad=True) * 9 - images

    def _images(self, values: Tensor) -> Tensor:
        return values.reshape(-1, *self.seen.shape)

    def neighbours(self, values: Tensor) -> Tensor:
        return (self._ring(self._images(values) * self.norm) * self.norm).reshape_as(values)

    def downhill(self, values: Tensor) -> Tensor | None:
        if self.flow is None:
            return None
        parts = [mask * there for mask, there in zip(self.flow, shifts(self._images(values)), strict=True)]
        return sum(parts[1:], parts[0]).reshape_as(values)


class Edges:
    """Any graph of units, in torch-geometric's form.

    Args:
        edges: (2, count) sources and targets, with both directions of each link.
        flow_edges: (2, count), each from a downhill unit to the unit that drains into it.
    """

    def __init__(self, edges: Tensor, flow_edges: Tensor | None = None) -> None:
        # Importing torch-geometric takes seconds, which raster jobs need not spend.
        from torch_geometric.nn import LGConv

        self.edges, self.flow_edges = edges, flow_edges
        self._normalised_sum, self._sum = LGConv(normalize=True), LGConv(normalize=False)

    def neighbours(self, values: Tensor) -> Tensor:
        return self._normalised_sum(values[0].T, self.edges).T[None]

    def downhill(self, values: Tensor) -> Tensor | None:
        return None if self.flow_edges is None else self._sum(values[0].T, self.flow_edges).T[None]

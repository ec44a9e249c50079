"""Small copies of a raster, gathered while its tiles pass by, and pictures made from them."""

import base64
import io
from typing import Any

import numpy as np
from rasterio.windows import Window

from ..imagery.grid import Grid
from ..inference.collector import Collector
from .legend import Legend

_LONGEST_SIDE = 700
UNOBSERVED_COLOUR = "#999999"


class Preview(Collector):
    """Every n-th pixel of the grid. The same pixels are taken however the raster is tiled."""

    def __init__(self, grid: Grid, channels: int = 1, longest_side: int = _LONGEST_SIDE) -> None:
        super().__init__()
        self._step = -(-max(grid.width, grid.height) // longest_side)
        self.values = np.full(
            (channels, -(-grid.height // self._step), -(-grid.width // self._step)), np.nan, np.float32
        )
        a, b, _, d, e, _ = grid.transform[:6]
        latitude = np.radians(np.mean(grid.bounds[1::2])) if grid.crs.is_geographic else 0
        self._aspect = float(np.hypot(a, d) * np.cos(latitude) * grid.width / (np.hypot(b, e) * grid.height))
        self._north_up = e < 0

    def add(self, values: np.ndarray, window: Window) -> None:
        """Take from (height, width) or (channels, height, width). Tiles may be added from several threads."""
        taken = values[
            ..., -window.row_off % self._step :: self._step, -window.col_off % self._step :: self._step
        ]
        top, left = -(-window.row_off // self._step), -(-window.col_off // self._step)
        self.collect(taken.copy(), top, left)

    def merge(self, *part: Any) -> None:
        taken, top, left = part
        self.values[:, top : top + taken.shape[-2], left : left + taken.shape[-1]] = taken

    def samples(self, where: np.ndarray, most: int = 5000) -> np.ndarray:
        """(count, channels), spread over the preview pixels where ``where`` is true."""
        chosen = np.flatnonzero(where)
        return self.values.reshape(len(self.values), -1)[:, chosen[:: len(chosen) // most + 1]].T

    def class_picture(self, legend: Legend) -> str:
        """The first channel's classes as a data URL. NaN, for outside the area, is transparent."""
        palette = np.full((257, 4), (*bytes.fromhex(UNOBSERVED_COLOUR[1:]), 255), np.uint8)
        palette[256] = 0
        for entry in legend:
            palette[entry.code, :3] = entry.rgb
        return self._picture(palette[np.nan_to_num(self.values[0], nan=256).astype(int)], "png")

    def colour_picture(self, channels: list[int], low: float, high: float, gamma: float = 1) -> str:
        """Three channels as red, green and blue."""
        shades = ((self.values[channels] - low) / (high - low)).clip(0, 1) ** gamma
        return self._picture((np.nan_to_num(shades, nan=1) * 255).astype(np.uint8).transpose(1, 2, 0), "jpeg")

    def _picture(self, pixels: np.ndarray, kind: str) -> str:
        from PIL import Image

        width, height = (
            max(1, round(_LONGEST_SIDE * min(1, ratio))) for ratio in (self._aspect, 1 / self._aspect)
        )
        image = Image.fromarray(pixels if self._north_up else pixels[::-1]).resize(
            (width, height), Image.Resampling.NEAREST
        )
        buffer = io.BytesIO()
        image.save(buffer, kind, quality=88)
        return data_url(buffer.getvalue(), f"image/{kind}")


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"

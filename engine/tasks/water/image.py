"""One date of imagery, read the same way for every water algorithm and for training."""

import numpy as np
from rasterio.windows import Window

from ...imagery.series import Series
from ...inference.blocks import trim
from ...inference.model_file import Model
from ...outputs.legend import UNOBSERVED
from ...outputs.preview import Preview
from ...run import Run
from .network import NEEDED, WaterNetwork, confidence_of, image_kind, usable_bands

LIMITS = {
    "optical": "Water under trees, ice and streams narrower than a pixel are missed. Deep shadow can pass for water.",
    "radar": "Radar misses water in towns, under trees and when wind roughens it. "
    "Smooth ground, such as sand or a runway, and radar shadow can pass for water.",
}


class WaterImage:
    """A series of one date, and which of its bands the water model reads."""

    def __init__(self, series: Series, run: Run) -> None:
        self.series, self.kind = series, image_kind(series.bands)
        series.require(NEEDED[self.kind])
        self.bands = usable_bands(self.kind, series.bands)
        ignored = sorted({role for scene in series.scenes[0] for role in scene.bands} - set(self.bands))
        run.log(
            f"The model reads {', '.join(self.bands)}." + f" It ignores {', '.join(ignored)}." * bool(ignored)
        )

    def read(self, window: Window) -> np.ndarray:
        # Snow is seen, and it is not water.
        return self.series.read(window, self.bands, hide_snow=False)[0]


class WaterMapper:
    """Classifies the tiles of an image, and keeps a small copy of what it saw."""

    def __init__(self, image: WaterImage, model: Model, with_terrain: bool, device: str, run: Run) -> None:
        self._network = WaterNetwork(model, image.bands, with_terrain, device, run.log)
        self.halo = self._network.card.halo
        self._seen, self._classes = Preview(image.series.grid, len(image.bands)), Preview(image.series.grid)

    def classify(
        self, values: np.ndarray, terrain: np.ndarray | None, window: Window, with_confidence: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The classes of a window and their confidence, from arrays with a halo of at least ``halo``."""
        extra = (values.shape[-1] - window.width) // 2 - self.halo
        classes, margin = self._network.classify(
            trim(values, extra), None if terrain is None else trim(terrain, extra)
        )
        self._seen.add(trim(values, self.halo + extra), window)
        self._classes.add(classes, window)
        return classes, confidence_of(margin, classes) if with_confidence else None

    def check_familiarity(self, run: Run) -> None:
        self._network.familiarity().check(self._seen.samples(self._classes.values[0] != UNOBSERVED), run)

    def picture(self) -> str:
        """Natural colour, or VV backscatter."""
        if self._network.kind == "radar":
            return self._seen.colour_picture([0, 0, 0], -25, 0)
        return self._seen.colour_picture([2, 1, 0], 0, 0.3, gamma=0.65)

"""Each field's class, from the pixels inside its edge."""

import numpy as np
from rasterio.windows import Window

from ....jobs.fallow import FallowPasture
from ...imagery.field_series import FieldSeries
from ...imagery.fields import Fields, FieldSums
from ...inference.tiling import Arrays
from ...outputs.legend import UNOBSERVED
from .fields import OVERLAPS, Findings, crop_column
from .images import SeasonImages
from .layers import not_farmland
from .network import FALLOW, Answer
from .season import Sight

_LEAST_SEEN, _WELL_SEEN, _MIXED = 0.5, 0.9, 0.2


class FieldVotes:
    """Gathers classes, confidence and NDVI per field while tiles pass by."""

    def __init__(self, job: FallowPasture, images: SeasonImages, classes: int) -> None:
        assert job.fields
        self._fields, self._south, self._classes = (
            Fields(job.fields, images.series.grid),
            images.south,
            classes,
        )
        crop_column(job, self._fields.frame)
        self._ndvi = FieldSeries(self._fields, images.series, ["ndvi"])
        self._sums = FieldSums(self._fields.core, 2 * classes + 1)

    def add(self, answer: Answer, arrays: Arrays, window: Window) -> None:
        self._ndvi.add(arrays["values"][:, :1], window)
        planes = np.zeros((self._sums.channels, *answer.classes.shape), np.float32)
        planes[: self._classes] = answer.classes == np.arange(self._classes, dtype=np.uint8)[:, None, None]
        np.multiply(answer.chances, answer.classes != UNOBSERVED, out=planes[self._classes : -1])
        if "land_use" in arrays:
            planes[-1] = not_farmland(arrays["land_use"])
        self._sums.add(planes, window)

    def findings(self, sight: Sight) -> Findings:
        fields, series = self._fields, self._ndvi.result()
        votes, chances, excluded = np.split(self._sums.sums, [self._classes, -1])
        pixels, voters = fields.core.counts.clip(1), votes.sum(0)
        seen = fields.covered * voters / pixels
        problems = {
            "mostly outside the image": fields.covered < _LEAST_SEEN,
            "too few clear dates": (seen < _LEAST_SEEN) & ~sight.enough(np.isfinite(series.values[:, 0])),
            "too little of it was seen through the growing season": seen < _LEAST_SEEN,
        }
        reasons = np.where(
            fields.reasons != "", fields.reasons, np.select(list(problems.values()), list(problems), "")
        )
        classes = np.where(reasons == "", votes.argmax(0), UNOBSERVED).astype(np.uint8)
        shares = np.where(reasons == "", votes / voters.clip(1), np.nan)
        doubts = {
            "partly fallow": np.abs(shares[FALLOW.code] - 0.5) <= 0.5 - _MIXED,
            "partly unobserved or outside the image": seen < _WELL_SEEN,
            "LAND_USE says that it is not farmland": excluded[0] / pixels > _MIXED,
            OVERLAPS: fields.core.overlapping(),
        }
        answer = Answer(classes, chances / voters.clip(1))
        south = np.full(len(fields), self._south)
        return Findings(series, south, answer, reasons, fields.areas_m2, doubts, shares, fields)

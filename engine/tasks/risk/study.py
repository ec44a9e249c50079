"""Everything that one run of Risk zoning has settled before it reads pixels."""

from collections.abc import Callable, Sequence

import numpy as np

from ....jobs.risk import RiskInputs, RiskZoning
from ...imagery.grid import Grid
from ...imagery.place import Place, find_place
from ...inference.model_file import open_model
from ...run import Run
from .exposure import find_exposures
from .features import History
from .indices import drought_indices, has_water_balance, ingredients
from .months import first_day, month_name, month_of
from .names import PRECIPITATION, TEMPERATURE
from .network import RiskModel, RiskNetwork
from .question import ask
from .selection import history_of, match, no_shared_place, shared_period
from .sources import open_variables
from .variable import Variable

Read = Callable[[Variable], np.ndarray]


class Study:
    """The model, its variables and the question.

    Attributes:
        chosen: The variable of each input of the model, or None.
        for_indices: By role, what the drought indices are made from.
    """

    def __init__(self, job: RiskZoning, run: Run) -> None:
        self.job, self.model = job, RiskModel(open_model(job.model, "risk"))
        run.log(f"Model: {self.model.file.title}.")
        self.variables = open_variables(job, run)
        self.chosen = match(self.model.inputs, self.variables, job, run)
        _warn_if_alone(self.model, self.chosen, run)
        self.rasters = [variable for variable in self.chosen if variable and variable.bands]
        if self.rasters:
            shared_grid(self.rasters)
        self.question = ask(job, self.model, self._period(run), run)
        run.log(f"{self.question.title}.")
        self.network = RiskNetwork(
            self.model, [bool(variable) for variable in self.chosen], job.device, run.log
        )
        self.last_day = (
            first_day(self.question.months[-1]) if self.question.months[-1] else first_day(12 * 2200)
        )
        self.exposures = find_exposures(self.variables, job, self.last_day, run)
        wants_indices = self.model.steps > 1 and (self.model.hazard == "drought" or job.indices)
        self.for_indices = ingredients(self.variables, self.chosen, job, run) if wants_indices else {}
        self._with_spei = has_water_balance(self.for_indices)
        if PRECIPITATION in self.for_indices and not self._with_spei:
            run.log(
                "There is no SPEI: it needs monthly totals of precipitation, and PET or mean temperature."
            )

    def _period(self, run: Run) -> range | None:
        """The months that the sources share. DATE may be later, as long as one source reaches it."""
        period = shared_period(self.chosen)
        if not (period and self.job.date):
            return period
        month = month_of(self.job.date) - self.model.lead
        ends = {
            str(v): v.calendar.months[-1]
            for v in self.chosen
            if v and v.calendar and not v.calendar.is_yearly
        }
        if not period.stop <= month <= max(ends.values(), default=0):
            return period
        for name, end in ends.items():
            if end < month:
                run.warn(f"{name} ends in {month_name(end)}, so it counts for less or not at all on DATE.")
        return range(period.start, month + 1)

    def histories(self, read: Read) -> list[History | None]:
        return [history_of(v, read(v), self.job) if v else None for v in self.chosen]

    def indices(self, read: Read, latitudes: np.ndarray | None, months: np.ndarray) -> dict[str, np.ndarray]:
        found = {
            role: history_of(variable, read(variable), self.job)
            for role, variable in self.for_indices.items()
        }
        return drought_indices(found, latitudes, self._with_spei, self.job.index_months, months)


def _warn_if_alone(model: RiskModel, chosen: Sequence[Variable | None], run: Run) -> None:
    given = [item.role for item, variable in zip(model.inputs, chosen, strict=True) if variable]
    if model.hazard != "drought" or len(given) > 1 or len(chosen) == 1:
        return
    if given == [TEMPERATURE]:
        run.warn(
            "Air temperature alone says almost nothing about drought. Add precipitation before using this map."
        )
    else:
        run.warn(
            "From one variable the model understates the worst droughts. Add NDVI, soil moisture or weather."
        )


def shared_grid(rasters: Sequence[Variable]) -> Grid:
    """The finest grid, where all the rasters lie."""
    finest = min(rasters, key=lambda variable: variable.grid.pixel_size_m)
    grid = finest.grid
    for variable in rasters:
        part = grid.crop(variable.grid.bounds_in(grid.crs))
        if part is None:
            raise no_shared_place(variable.title, finest.title)
        grid = part
    return grid


def working_place(rasters: Sequence[Variable], job: RiskInputs, run: Run) -> Place:
    place = find_place(shared_grid(rasters), job, "the area that the sources share", run)
    grid = place.grid
    run.log(
        f"Grid: {grid.width:,} x {grid.height:,} pixels of about {grid.pixel_size_m:,.0f} m, the finest source's."
    )
    return place

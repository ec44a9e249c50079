"""Risk zoning."""

from typing import Any

from ....jobs.errors import InputError
from ....jobs.risk import RiskZoning
from ...run import Run
from .pixels import RiskMap
from .report import high_risk_hectares, report_risk
from .study import Study

_RASTER_OUTPUTS = ("output", "score", "confidence", "driver", "indices")


def zone_risk(job: RiskZoning, run: Run) -> dict[str, Any]:
    study = Study(job, run)
    _check_outputs(study, run)
    units = zones = pixels = None
    if job.zones or not study.rasters:
        # These import pandas, which a raster run can do without.
        from .units import Units
        from .zones import ZoneRisk, table_units

        units = Units.of_zones(job.zones, job.id_field) if job.zones else table_units(study)
        zones = ZoneRisk(study, units, run)
        if job.zones_output:
            zones.write(run)
    if study.rasters and job.output:
        pixels = RiskMap(study, units, run)
        pixels.write()
    if job.report:
        report_risk(study, pixels, zones, run)
    return {"HIGH_RISK_AREA_HA": high_risk_hectares(study, pixels, zones), "TITLE": study.question.title}


def _check_outputs(study: Study, run: Run) -> None:
    job = study.job
    asked = [name.upper() for name in _RASTER_OUTPUTS if getattr(job, name)]
    if study.rasters and not job.output and (asked or not job.zones):
        raise InputError("OUTPUT (Risk) is required for a map of rasters. Give it a file name.")
    if not study.rasters and not (job.zones_output or job.report):
        raise InputError(
            "The sources are tables, so there is no raster to write. Set ZONES_OUTPUT or REPORT."
        )
    if not study.rasters and asked:
        run.log(f"The model reads only tables, so {' and '.join(asked)} will not be written.")
    if study.rasters and not job.zones and job.every_date:
        raise InputError("EVERY_DATE gives rows for zones. Set ZONES, or set DATE for one month's raster.")
    if (job.extent or job.area) and (job.zones or not study.rasters):
        run.warn("EXTENT and AREA limit only the rasters. To limit the zones, select some of them.")

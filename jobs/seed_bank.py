"""Jobs that compare a soil seed bank with the vegetation above it."""

from __future__ import annotations

from typing import Any, ClassVar

from .job import Job
from .layer import Layer
from .parameters import Kind, parameter
from .shared import DeviceOptions

_LAYOUT = "Long (columns plot, species, abundance) or wide (a row per plot, a column per species)."


def _advanced_text(label: str, help: str) -> Any:
    return parameter(Kind.TEXT, label, help, advanced=True)


def _seed_bank() -> Any:
    return parameter(Kind.TABLE, "Seed bank", f"Seeds or seedlings. {_LAYOUT}", required=True)


def _scale(layer: str) -> Any:
    return _advanced_text(
        f"Cover-class scale of the {layer}",
        "braun-blanquet, domin, daubenmire, carolina, or your own, such as 1=0.5; 2=3; 3=15. "
        "Write none where the values are plain counts or percentages. Empty recognises Braun-Blanquet's r and +.",
    )


class SeedBankInputs(DeviceOptions):
    seed_bank: Layer = _seed_bank()
    vegetation: Layer | None = parameter(
        Kind.TABLE, "Vegetation", f"Cover or counts. {_LAYOUT} Only a saved model can do without it."
    )
    plots: Layer | None = parameter(
        Kind.TABLE,
        "Plots",
        "A row per plot, with its site, disturbance and environment. Points, or lon and lat, make the result a map.",
    )
    traits: Layer | None = parameter(
        Kind.TABLE, "Species traits", "A row per species. A column origin or native gives the native share."
    )
    disturbance_fields: str | None = parameter(
        Kind.TEXT,
        "Disturbance or land-use columns",
        "Such as grazing, fire. Empty means the column disturbance, if there is one.",
    )
    environment_fields: str | None = parameter(Kind.TEXT, "Environment columns", "Such as elevation, ph.")
    site_field: str | None = parameter(
        Kind.TEXT,
        "Site column",
        "Adds a test on whole sites left out. Empty means the column site, if there is one.",
    )
    plot_fields: str | None = parameter(
        Kind.TEXT, "Columns that identify a plot", "One or several, such as site, plot. Empty means plot."
    )
    exclude: str | None = parameter(
        Kind.TEXT,
        "Names to leave out",
        "Species, or columns of a wide table, that are not plants, such as Bareground; Litter.",
    )
    seed_bank_filter: str | None = _advanced_text(
        "Rows of the seed bank to use", "Such as year=2017; type=sb or year=2017,2018 or ID!=2-14-Ts."
    )
    vegetation_filter: str | None = _advanced_text("Rows of the vegetation to use", "Such as year=2021.")
    seed_bank_scale: str | None = _scale("seed bank")
    cover_scale: str | None = _scale("vegetation")
    synonyms: Layer | None = parameter(
        Kind.TABLE, "Synonyms", "Two columns: a name as written, then the accepted name.", advanced=True
    )
    duplicates: str = parameter(
        Kind.CHOICE,
        "Several rows for one plot and species",
        "stop lists them. Choose sum for cores or depths, and mean for quadrats or years.",
        "stop",
        options=("stop", "sum", "mean"),
        advanced=True,
    )
    species_field: str | None = _advanced_text("Species column", "Empty means species or taxon.")
    abundance_fields: str | None = _advanced_text(
        "Abundance columns of long tables",
        "One name, or that of each table, such as seedlings, cover. Empty means abundance, count or cover.",
    )
    rare_below: float = parameter(
        Kind.NUMBER,
        "Rare species: share of samples",
        "The network pools species found in fewer samples by their traits. The classical measures pool nothing.",
        0.03,
        minimum=0,
        maximum=0.5,
        advanced=True,
    )
    preset: str = parameter(
        Kind.CHOICE,
        "Network size",
        "paper is the published size, which is much slower.",
        "fast",
        options=("fast", "paper"),
        advanced=True,
    )
    epochs: int = parameter(
        Kind.INTEGER,
        "Most epochs",
        "Training stops earlier once it no longer improves.",
        60,
        minimum=1,
        advanced=True,
    )
    seed: int = parameter(
        Kind.INTEGER, "Random seed", "The same seed gives the same result.", 0, minimum=0, advanced=True
    )


class SeedBankAlignment(SeedBankInputs):
    """Compares the soil seed bank of each plot with its vegetation, and predicts the vegetation from the seeds.

    It learns from your own tables, which takes 20 plots with both, or applies a saved model. With fewer plots it
    gives the classical measures alone.

    High alignment is not restoration potential: both layers may be one weed. Read it with the seed total and the
    native share.
    """

    command = "seed-bank-alignment"
    title = "Seed-bank alignment"
    runner = "models.tasks.seed_bank:fit_and_align"
    results: ClassVar[dict[str, str]] = {
        "PAIRED_PLOTS": "Plots with both layers",
        "MEAN_JACCARD": "Mean Jaccard similarity",
        "TOP_1": "Share of held-out seed banks matched to their own vegetation",
        "TOP_5": "The same, among the best five",
        "GALLERY_SIZE": "Plots that each was picked from",
        "CHANCE_TOP_1": "Top-1 by chance",
    }

    model: str | None = parameter(
        Kind.MODEL,
        "Saved model",
        "From Train a seed-bank model. Empty learns from these tables.",
        of="seed-bank",
    )
    output: str = parameter(
        Kind.VECTOR_OUTPUT,
        "Seed-bank alignment",
        "A row per plot, on the map if it has a place.",
        required=True,
    )
    predicted: str | None = parameter(
        Kind.VECTOR_OUTPUT,
        "Expected vegetation",
        "A row per plot and species, also for plots that have only a seed bank.",
        by_default=True,
    )
    report: str | None = parameter(
        Kind.REPORT_OUTPUT, "Report", "One HTML file with the figures, charts and settings.", by_default=True
    )

    def entry_point(self) -> str:
        return "engine.tasks.seed_bank.alignment:apply_model" if self.model else self.runner


class TrainSeedBank(SeedBankInputs):
    """Learns from your paired plots how the seed bank relates to the vegetation, and saves that for new plots.

    The log compares the model with the best simpler method on held-out plots. The model file holds a copy of
    the species tables that it learned from.
    """

    command = "train seed-bank"
    title = "Train a seed-bank model"
    runner = "models.tasks.seed_bank:train_seed_bank"
    applied_by: ClassVar[type[Job]] = SeedBankAlignment
    results: ClassVar[dict[str, str]] = {
        "SCORE": "Top-1 of the new model",
        "BASE_SCORE": "Top-1 of the best simpler method",
    }

    # Declared again, so that it stays ahead of the vegetation.
    seed_bank: Layer = _seed_bank()
    vegetation: Layer = parameter(Kind.TABLE, "Vegetation", f"Cover or counts. {_LAYOUT}", required=True)
    output: str = parameter(Kind.MODEL_OUTPUT, "Trained model", "The new .fieldlens file.", required=True)

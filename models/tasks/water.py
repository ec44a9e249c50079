"""Training a water model on the user's labels."""

import copy
import re
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...engine.imagery.grid import padded
from ...engine.imagery.labels import label_windows, labelled_pixels
from ...engine.imagery.series import open_image
from ...engine.imagery.terrain import Terrain
from ...engine.inference.familiarity import Familiarity
from ...engine.inference.model_file import Card, Model, open_model, write_model
from ...engine.run import Run
from ...engine.tasks.water.image import WaterImage
from ...engine.tasks.water.network import BANDS, decide
from ...jobs.water import TrainWater
from ..gaarn.config import GaarnConfig
from ..gaarn.water import FAST, WaterNetwork
from ..gaarn.water_training import Patches, export_water, fit_water, patch_logits
from ..training.calibration import fit_familiarity, fit_temperature
from ..training.classes import assign_classes, check_classes
from ..training.comparison import compare
from ..training.export import load_weights
from ..training.loop import Schedule, choose_device
from ..training.splits import hold_out, macro_f1

_SYNONYMS = {"true": "water", "yes": "water"}
_BATCH, _REPLAYED, _MOST_PER_CLASS = 128, 32, 4000


def train_water(job: TrainWater, run: Run) -> dict[str, Any]:
    torch.manual_seed(job.seed)
    random = np.random.default_rng(job.seed)
    image = WaterImage(open_image(job.input, job, run, job.date), run)
    model = None if job.base_model == "none" else open_model(job.base_model, "water")
    base = load_network(model, image.kind) if model and image.kind in model.card.networks else None
    is_tuned = base is not None and model is not None and job.preset in ("fast", model.card.preset)
    network = (
        copy.deepcopy(base)
        if base and is_tuned
        else WaterNetwork(image.kind, FAST[image.kind].with_preset(job.preset))
    )
    run.log(f"Fine-tuning {model.title}." if model and is_tuned else f"Training a new {job.preset} network.")
    radius = max(net.gaarn.config.halo for net in (network, base) if net)
    patches, classes, groups = _samples(job, image, radius, len(network.gaarn.config.lineage), random, run)
    held = hold_out(classes, groups, random)
    known = Familiarity(**model.card.networks[image.kind].statistics) if model and base else None

    def held_logits(net: WaterNetwork) -> torch.Tensor:
        return patch_logits(net, patches[held])[:, :, radius, radius]

    def score(net: WaterNetwork) -> float:
        return macro_f1(classes[held], decide(held_logits(net).numpy()))

    weights = ~held / np.bincount(classes[~held])[classes]

    def next_batch() -> Patches:
        batch = patches[random.choice(len(classes), _BATCH, p=weights / weights.sum())]
        return _with_replay(batch, base, known, random) if base and known else batch

    network.to(choose_device(job.device, run.log)).temperature.fill_(1)
    schedule = Schedule(job.epochs, 25, 0.003 if is_tuned or job.preset == "paper" else 0.01)
    fit_water(network, next_batch, schedule, lambda: score(network), run.emit)
    network.temperature.fill_(fit_temperature(held_logits(network)[:2].T, torch.as_tensor(classes[held])))
    answers = [decide(held_logits(net).numpy()) if net else None for net in (network, base)]
    results = compare(run, classes[held], groups[held], answers[0], answers[1])
    centres = patches.values[:, :, radius, radius].T
    _save(job, run, image.kind, network, _familiarity(centres, known), model, results)
    return results


def load_network(model: Model, kind: str) -> WaterNetwork:
    network = WaterNetwork(kind, GaarnConfig.from_card(model.card.networks[kind].config))
    load_weights(network, model, kind)
    return network.eval()


def _samples(
    job: TrainWater, image: WaterImage, radius: int, class_count: int, random: np.random.Generator, run: Run
) -> tuple[Patches, np.ndarray, np.ndarray]:
    """A patch around each labelled pixel that is not under cloud, with its class and its group."""
    pixels = labelled_pixels(job.labels, job.label_field, image.series.grid, random, run)
    pixels = pixels.assign(code=assign_classes(pixels.label, job, run, _SYNONYMS, other_names="land")[0])
    pixels = pixels[pixels.code >= 0].groupby("code").head(_MOST_PER_CLASS)
    terrain = Terrain(job.dem, image.series.reader, run) if job.dem else None
    steps, cut, order = np.arange(2 * radius + 1), [], []
    for window, cell in label_windows(pixels):
        top, left, wide = window.row_off, window.col_off, padded(window, radius)
        arrays = {"values": image.read(wide), **({"terrain": terrain.read(wide)} if terrain else {})}
        rows = (cell.row.to_numpy() - top)[:, None, None] + steps[:, None]
        columns = (cell.column.to_numpy() - left)[:, None, None] + steps
        cut.append({name: array[:, rows, columns] for name, array in arrays.items()})
        order.append(cell)
    pixels, arrays = (
        pd.concat(order),
        {name: np.concatenate([part[name] for part in cut], 1) for name in cut[0]},
    )
    seen = np.asarray(np.isfinite(arrays["values"]).all(0))
    values = np.full((len(BANDS[image.kind]), *seen.shape), np.nan, np.float32)
    values[[BANDS[image.kind].index(role) for role in image.bands]] = np.where(seen, arrays["values"], np.nan)
    classes, clear = pixels.code.to_numpy(), seen[:, radius, radius]
    allowed = np.zeros((class_count, *seen.shape), bool)
    allowed[classes, np.arange(len(classes)), radius, radius] = True
    check_classes(classes, pixels.group.to_numpy(), job.classes, run, clear)
    return (
        Patches(values, allowed, arrays.get("terrain"))[clear],
        classes[clear],
        pixels.group.to_numpy()[clear],
    )


def _with_replay(
    batch: Patches, base: WaterNetwork, known: Familiarity, random: np.random.Generator
) -> Patches:
    """Add spectra like the base's training data, labelled by the base, so that cloud and snow are not forgotten."""
    spectra = random.choice(np.array(known.prototypes), _REPLAYED).T * random.uniform(0.9, 1.1, _REPLAYED)
    spectra[np.isnan(batch.values).all((1, 2, 3))] = np.nan
    values = np.broadcast_to(spectra[..., None, None], (*spectra.shape, *batch.values.shape[2:])).astype(
        np.float32
    )
    chances = patch_logits(base, Patches(values, values > 0)).softmax(0).numpy()
    centre = batch.allowed.any((0, 1))
    terrain = (
        None if batch.terrain is None else np.pad(batch.terrain, ((0, 0), (0, _REPLAYED), (0, 0), (0, 0)))
    )
    return Patches(
        np.concatenate([batch.values, values], 1),
        np.concatenate([batch.allowed, (chances > 0.9) & centre], 1),
        terrain,
    )


def _familiarity(centres: np.ndarray, known: Familiarity | None) -> Familiarity:
    filler = np.mean(known.prototypes, 0) if known else 0
    own = fit_familiarity(np.where(np.isnan(centres), filler, centres), clusters=24)
    return known.with_prototypes(own.prototypes) if known else own


def _save(
    job: TrainWater,
    run: Run,
    kind: str,
    network: WaterNetwork,
    familiarity: Familiarity,
    base: Model | None,
    results: dict[str, float],
) -> None:
    """Write the model. The base's network for the other kind of image is carried over."""
    entry, members = export_water(kind, network, familiarity)
    others = {name: card for name, card in base.card.networks.items() if name != kind} if base else {}
    for name in base.members() if base else ():
        if base and re.split(r"[-.]", name)[0] in others:
            members[name] = base.read(name)
    own = {
        "name": f"{job.labels.title} on {job.input.title}",
        "labels": "the user's",
        "credit": "",
        "licence": "",
    }
    scores = {"method": "macro F1 on held-out polygons or blocks, which also chose the epoch", **results}
    preset = "paper" if network.gaarn.config.attention == "self" else "fast"
    sources = [own, *(base.card.training_data if base else [])]
    card = Card("water", run.outputs.target("output").stem, preset, {kind: entry, **others}, sources, scores)
    write_model(run.outputs.path("output"), card, members)

"""A simulated study, for tests and for sizes that no public study reaches. Its rules are assumptions, not findings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from ...engine.tasks.seed_bank.study import Study

LAND_USES = ("meadow", "old field", "pasture")
_SEEDLINGS, _POINTS, _PLOTS_PER_SITE = 150, 200, 25


def simulate(plots: int = 2500, species: int = 60, seed: int = 0) -> Study:
    """Seed banks drawn from a local species pool, and vegetation that disturbance filters from the same pool.

    The pool follows unimodal niches on three gradients, with patchiness. A species' cover depends on its own seeds,
    on grazing and fire through its traits, and on a rival and a nurse species that differ between land uses.
    """
    random = np.random.default_rng(seed)
    site = np.arange(plots) // _PLOTS_PER_SITE
    gradients = random.normal(0, 0.8, (site.max() + 1, 3))[site] + random.normal(0, 0.6, (plots, 3))
    optima = random.normal(0, 1.2, (species, 3))
    patches = random.normal(0, 1, (plots, species))
    pool = -((gradients[:, None] - optima) ** 2).sum(2) / 4 + 1.3 * patches
    height, seed_mass, resprouting = random.normal(0, 1, (3, species))
    grazing, fire = random.uniform(0, 1, (plots, 1)), random.poisson(1.0, (plots, 1)).clip(0, 4)
    land_use = random.integers(len(LAND_USES), size=plots)
    partners = random.integers(species, size=(2, len(LAND_USES), species))[:, land_use]
    rival, nurse = (np.take_along_axis(softmax(pool, 1), partner, 1) * species for partner in partners)
    # Large seeds establish in a closed sward, and small ones in the gaps that grazing opens.
    recruitment = 1 / (1 + np.exp(3 * seed_mass * (2 * grazing - 1)))
    cover = (
        pool
        - 1.3 * patches * (1 - recruitment)
        + 1.5 * height * (1 - 2 * grazing)
        + resprouting * np.sin(fire * np.pi / 3) * 1.2
        + 2 * (np.tanh(nurse) - np.tanh(rival))
        + random.normal(0, 0.5, pool.shape)
    )
    ids, keys = [f"P{n:04d}" for n in range(plots)], [f"species{n:03d}" for n in range(species)]
    seeds = random.multinomial(_SEEDLINGS, softmax(pool - 0.5 * seed_mass, 1))
    vegetation = random.multinomial(_POINTS, softmax(cover, 1)) * 100 / _POINTS
    variables = {"grazing": grazing[:, 0], "fire": fire[:, 0] * 1.0, "land_use": np.take(LAND_USES, land_use)}
    traits = {
        "height": height,
        "seed_mass": seed_mass,
        "resprouts": np.where(resprouting > 0, "yes", "no"),
        "origin": np.where(random.random(species) < 0.7, "native", "exotic"),
    }
    return Study(
        pd.DataFrame(seeds, ids, keys, float),
        pd.DataFrame(vegetation, ids, keys),
        pd.DataFrame(variables, ids),
        tuple(variables),
        pd.DataFrame(traits, keys),
        pd.Series([f"S{n:03d}" for n in site], ids),
    )


def write_study(study: Study, folder: Path) -> dict[str, Path]:
    """The tables that a user would have, by the name of their parameter."""
    tables = {
        "plots": study.variables.assign(site=study.sites).rename_axis("plot"),
        "traits": study.traits.rename_axis("species"),
    }
    for name, table in (("seed_bank", study.seeds), ("vegetation", study.vegetation)):
        records = table.rename_axis(index="plot", columns="species").stack()
        tables[name] = pd.DataFrame({"abundance": records[records > 0]})
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv")
    return {name: folder / f"{name}.csv" for name in tables}


def shuffled(study: Study) -> Study:
    """Each plot with the vegetation of a random one, which leaves nothing to learn."""
    return replace(study, vegetation=study.vegetation.sample(frac=1, random_state=0).set_axis(study.plots))

"""From the user's label values to class codes, with every problem reported before training starts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...engine.run import Run
from ...jobs.errors import InputError
from ...jobs.label_map import LEFT_OUT, parse_label_map, usual_class
from ...jobs.shared import TrainingOptions

MOST_CLASSES, _FEW_PLACES = 100, 5


def assign_classes(
    labels: pd.Series,
    job: TrainingOptions,
    run: Run,
    synonyms: Mapping[str, str] | None = None,
    other_names: str | None = None,
) -> tuple[np.ndarray, list[str]]:
    """The code of each text label, or -1 for one that is left out, and the names of the codes.

    A value is looked up in LABEL_MAP, then among the task's classes and their codes. LABEL_MAP may
    name a class that the task lacks. It then gets the next code, if the task takes new classes.

    Args:
        synonyms: Further values that the task knows, in lower case.
        other_names: The class of any other value that is not a number.
    """
    told, names, codes = parse_label_map(job.label_map), list(job.classes), {}
    for value in sorted(set(labels), key=lambda text: text.zfill(12) if text.isdigit() else text.casefold()):
        name = (
            told.get(value.casefold())
            or usual_class(value, job.classes)
            or (synonyms or {}).get(value.casefold())
        )
        name = name or (value if not job.classes else None if value.isdigit() else other_names)
        if not value or name == LEFT_OUT:
            codes[value] = -1
            continue
        known = [other.casefold() for other in names]
        if not name or (name.casefold() not in known and job.classes and not job.takes_new_classes):
            raise InputError(
                f'{job.labels.title} has the label "{value}", which is none of {", ".join(job.classes)}. '
                f"Say what it is in LABEL_MAP, as in {value}={job.classes[-1]}, or {value}=- to leave it out."
            )
        names += [name] * (name.casefold() not in known)
        codes[value] = [*known, name.casefold()].index(name.casefold())
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"{job.labels.title} has {len(names)} classes, over the limit of {MOST_CLASSES}. Check LABEL_FIELD."
        )
    renamed = [
        f"{value} as {names[code]}" for value, code in codes.items() if code >= 0 and value != names[code]
    ]
    if renamed:
        run.log(f"Labels read: {', '.join(renamed)}.")
    return labels.map(codes).to_numpy(int), names


def check_classes(
    codes: np.ndarray, groups: np.ndarray, names: Sequence[str], run: Run, clear: np.ndarray
) -> None:
    """Log the usable labels of each class, and stop where they cannot train and test a model.

    Args:
        groups: The field or block of each label.
        clear: Whether the imagery shows it.
    """
    places = {name: len(np.unique(groups[clear & (codes == code)])) for code, name in enumerate(names)}
    counts = [
        f"{name} {np.sum(clear & (codes == code)):,} in {places[name]} places"
        for code, name in enumerate(names)
    ]
    run.log(f"Usable labels: {', '.join(counts)}.")
    if not clear.all():
        run.warn(
            f"{np.sum(~clear):,} of {len(clear):,} labels are under cloud or have no data, and are not used."
        )
    for name in (names[code] for code in np.unique(codes)):
        if not places[name]:
            raise InputError(
                f'Every label of "{name}" is under cloud or has no data. Label it where the view is clear.'
            )
        if places[name] == 1:
            raise InputError(
                f'"{name}" is labelled in one place only. Label it in another, so that it can be tested.'
            )
        if places[name] < _FEW_PLACES:
            run.warn(f'"{name}" is labelled in only {places[name]} places, so its score says little.')
    if sum(map(bool, places.values())) < 2:
        raise InputError(f"The labels have one class only. Label at least two of: {', '.join(names)}.")
    if absent := [name for name, count in places.items() if not count]:
        run.warn(f"There are no labels of {', '.join(absent)}, so the new model is not tested on that.")

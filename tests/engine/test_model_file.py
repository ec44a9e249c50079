import json
import zipfile

import pytest

from fieldlens.engine.inference.model_file import open_model
from fieldlens.jobs.errors import ModelError
from fieldlens.jobs.home import RESOURCES
from fieldlens.jobs.library import MAX_CARD_BYTES

BUNDLED = sorted((RESOURCES / "models").glob("*.fieldlens"))


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.stem)
def test_bundled_models_are_small_credited_and_free_of_paths(path):
    card = open_model(None, path.stem).card
    assert path.stat().st_size < 2_000_000
    assert card.scores["method"]
    assert card.training_data and all(source["credit"] and source["licence"] for source in card.training_data)
    with zipfile.ZipFile(path) as archive:
        assert not any(b"site-packages" in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: "{", "is damaged"),
        (lambda card: " " * (MAX_CARD_BYTES + 1), "exceeds the limit"),
        (lambda card: json.dumps({**card, "format_version": 99}), "newer FieldLens"),
        (lambda card: json.dumps({**card, "task": "risk"}), "is a risk model"),
    ],
)
def test_an_unusable_model_is_refused_by_name(change, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "mine.fieldlens", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("card.json", change(json.loads(open_model(None, "water").read("card.json"))))
    with pytest.raises(ModelError, match=f"mine.fieldlens.*{message}"):
        open_model(str(tmp_path / "mine.fieldlens"), "water")

"""Small dated pictures of one field, with its outline."""

import io
from datetime import date

import numpy as np
import shapely
from PIL import Image, ImageDraw
from rasterio.windows import Window

from ...imagery.grid import padded
from ...imagery.series import Series
from ...outputs.preview import data_url

_SIDE, _MOST_PIXELS, _UNSEEN_GREY = 144, 1024, 0.6
_PICTURES = {
    ("red", "green", "blue"): "natural colour",
    ("swir1", "nir", "red"): "false colour, with plants in green",
    ("ndvi",): "NDVI, from brown for bare to green",
}
_BARE, _GREEN = np.array([[0.65, 0.45, 0.25], [0.0, 0.4, 0.15]])[..., None, None]


def picture_bands(images: Series) -> tuple[tuple[str, ...], str]:
    """The best bands that the images have for a picture, and what such a picture shows."""
    return next(pair for pair in _PICTURES.items() if set(pair[0]) <= set(images.bands))


def scene_ids(images: Series, day: date) -> str:
    scenes = images.scenes[images.dates.index(day)]
    return ", ".join(
        dict.fromkeys(next(iter(scene.bands.values())).scene_id or scene.name for scene in scenes)
    )


def field_chips(images: Series, shape: shapely.Geometry, days: list[date]) -> list[str]:
    """A data URL for each of ``days``, which are in order. All have the same stretch, so that they compare."""
    box = images.grid.window_of(shape.bounds)
    side = min(max(box.width, box.height), _MOST_PIXELS)
    square = Window(box.col_off + (box.width - side) // 2, box.row_off + (box.height - side) // 2, side, side)
    window, bands = padded(square, side // 6 + 2), picture_bands(images)[0]
    part = images.grid.part(window)
    outlines = [
        np.column_stack(part.positions(*shapely.get_coordinates(ring).T)[::-1]) * _SIDE / window.width
        for ring in shapely.get_rings(shapely.get_parts(shape))
    ]
    urls = []
    for values in images.only(days.__contains__).read(window, bands):
        if len(bands) == 1:
            shades = _BARE + (_GREEN - _BARE) * ((values - 0.1) / 0.7).clip(0, 1)
        else:
            shades = (values / (0.3 if "blue" in bands else 0.5)).clip(0, 1) ** 0.7
        pixels = (np.nan_to_num(shades, nan=_UNSEEN_GREY) * 255).astype(np.uint8).transpose(1, 2, 0)
        picture = Image.fromarray(pixels).resize((_SIDE, _SIDE), Image.Resampling.NEAREST)
        for outline in outlines:
            ImageDraw.Draw(picture).line(outline.ravel().tolist(), "#ffff00", 2)
        if part.transform.e > 0:
            picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        picture.save(buffer := io.BytesIO(), "jpeg", quality=80)
        urls.append(data_url(buffer.getvalue(), "image/jpeg"))
    return urls

"""QGIS styles, as the text of a .qml file."""

from .legend import Legend, Ramp
from .templates import render


def class_style(legend: Legend) -> str:
    return render("classes.qml", legend=legend)


def ramp_style(ramp: Ramp, band: int = 1) -> str:
    return render("ramp.qml", ramp=ramp, band=band)


def picture_style(bands: tuple[int, int, int], low: float, high: float) -> str:
    """Three bands as red, green and blue."""
    return render("picture.qml", bands=bands, low=low, high=high)


def label_style(names: list[str]) -> str:
    """Points that change colour once they have a label, which is picked from a list."""
    return render("labels.qml", names=names)


def feature_style(
    legend: Legend, column: str | None = None, symbol: str = "fill", review: bool = False
) -> str:
    """Colour features by a column of class codes, or all alike. ``symbol`` is ``fill`` or ``marker``.

    With ``review``, polygons are hatched where the column of that name is true.
    """
    return render(
        "features.qml", legend=legend, column=column, symbol=symbol, hatched=review and symbol == "fill"
    )

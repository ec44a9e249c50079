"""What FieldLens is timed against: ``baselines.py FUNCTION PATH...``."""

import contextlib
import sys

import numpy as np
import rasterio
from rasterio.windows import Window


def read(*paths: str) -> None:
    """Decode every pixel once, on one core."""
    for path in paths:
        with rasterio.Env(GDAL_CACHEMAX=128 << 20), rasterio.open(path) as dataset:
            for _, window in dataset.block_windows(1):
                dataset.read(window=window)


def forest(output: str, *paths: str) -> None:
    """A 100-tree forest on the bands of all images, on every core, block by block.

    It learns whether most images have a positive MNDWI, so its trees are shallow.
    """
    from sklearn.ensemble import RandomForestClassifier

    with contextlib.ExitStack() as stack:
        images = [stack.enter_context(rasterio.open(path)) for path in paths]

        def pixels(window: Window) -> np.ndarray:
            return np.concatenate([image.read(window=window).reshape(image.count, -1) for image in images]).T

        sample = pixels(Window(0, 0, 512, 512))[::53]
        trees = RandomForestClassifier(100, n_jobs=-1, random_state=0)
        trees.fit(sample, (sample[:, 1::6] > sample[:, 4::6]).mean(1) > 0.5)
        profile = {**images[0].profile, "count": 1, "dtype": "uint8"}
        result = stack.enter_context(rasterio.open(output, "w", **profile))
        for _, window in images[0].block_windows(1):
            classes = trees.predict(pixels(window))
            result.write(classes.reshape(window.height, window.width).astype(np.uint8), 1, window)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

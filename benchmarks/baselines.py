"""What FieldLens is timed against: ``baselines.py FUNCTION PATH...``."""

import sys

import numpy as np
import rasterio


def read(*paths: str) -> None:
    """Decode every pixel once, on one core."""
    for path in paths:
        with rasterio.Env(GDAL_CACHEMAX=128 << 20), rasterio.open(path) as dataset:
            for _, window in dataset.block_windows(1):
                dataset.read(window=window)


def water_forest(path: str, output: str) -> None:
    """A 100-tree forest on every core, block by block. It learns the sign of MNDWI, so its trees are shallow."""
    from sklearn.ensemble import RandomForestClassifier

    with rasterio.open(path) as dataset:
        sample = dataset.read(out_shape=(dataset.count, 70, 70)).reshape(dataset.count, -1).T
        forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(
            sample, sample[:, 1] > sample[:, 4]
        )
        with rasterio.open(output, "w", **{**dataset.profile, "count": 1, "dtype": "uint8"}) as result:
            for _, window in dataset.block_windows(1):
                classes = forest.predict(dataset.read(window=window).reshape(dataset.count, -1).T)
                result.write(classes.reshape(window.height, window.width).astype(np.uint8), 1, window)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

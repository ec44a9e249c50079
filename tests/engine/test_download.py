from collections import Counter
from datetime import date

import numpy as np
import pytest

from fieldlens.jobs.errors import FieldLensError
from fieldlens.jobs.imagery import DownloadImagery
from support import BANDS, NORTH, WEST, lake
from support.rasters import as_numbers, read_series, read_tif, run
from support.stac_server import StacServer

VALUES, WET = lake(60, 80)
KEYS = ("blue", "green", "red", "nir", "swir16", "swir22")
DAYS = [date(2023, 8, day) for day in (3, 8, 13)]
WITH_OFFSET = {"scale": 1e-4, "offset": -0.1}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLENS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with StacServer(tmp_path / "remote") as server:
        yield server
        server.shutdown()


def add_season(server, values=VALUES, days=DAYS):
    classes = np.full(values.shape[1:], 4, "uint8")
    classes[:5] = 9
    for index, day in enumerate(days):
        # Earth Search declares the offset whether or not it has removed it.
        removed = index % 2 == 0
        bands = {
            **dict(zip(KEYS, as_numbers(values, 0 if removed else 1000), strict=True)),
            "scl": classes,
            "aot": classes,
        }
        properties = {"eo:cloud_cover": 10.0 + index, "earthsearch:boa_offset_applied": removed}
        server.add(f"S2A_33TWM_{day:%Y%m%d}_0_L2A", day, bands, properties=properties, scaling=WITH_OFFSET)


def download(server, **options):
    defaults = {
        "extent": f"{WEST},{WEST + 800},{NORTH - 600},{NORTH} [EPSG:32633]", "start": "2023-08-01", "end": "2023-08-31",
        "catalog": server.url, "output": server.folder.parent / "series.tif",
    }  # fmt: skip
    return run(DownloadImagery(**{**defaults, **options}))


def assert_season(outcome):
    series, values = read_series(outcome["OUTPUT"], BANDS)
    assert series.dates == DAYS
    assert series.scenes[1][0].name == "S2A_33TWM_20230808_0_L2A"
    assert np.isnan(values[:, :, :5]).all()
    np.testing.assert_allclose(values[:, :, 5:], [VALUES[:, 5:]] * 3, atol=1e-4)


def test_pages_are_followed_and_failures_retried(server):
    add_season(server)
    tries = Counter()
    server.fault = lambda path: 503 if not tries.update([path]) and tries[path] == 1 else None
    assert_season(download(server))
    assert not any("aot" in path for path in server.requests)
    assert not list((server.folder.parent / "home" / "downloads").iterdir())


def test_an_interrupted_download_resumes(server):
    add_season(server)
    server.fault = lambda path: 404 if path.endswith("20230813_0_L2A/scl.tif") else None
    with pytest.raises(FieldLensError, match=r"scl\.tif could not be fetched"):
        download(server)
    assert not (server.folder.parent / "series.tif").exists()
    server.fault, server.requests = lambda path: None, []
    assert_season(download(server))
    assert {path for path in server.requests if "files" in path} == {
        "/files/S2A_33TWM_20230813_0_L2A/scl.tif"
    }


def test_only_the_window_is_fetched(server):
    add_season(server, lake(1500, 1500)[0], DAYS[:1])
    download(server)
    assert server.sent_bytes < 0.05 * sum(path.stat().st_size for path in server.folder.rglob("*.tif"))


def test_listing_fetches_nothing(server):
    add_season(server)
    outcome = download(server, list_only=True, max_cloud=11)
    assert outcome.results == {"SCENE_COUNT": 2, "DATE_COUNT": 2}
    assert "S2A_33TWM_20230808_0_L2A: 2023-08-08, 11% cloud" in outcome.log
    assert not any("files" in path for path in server.requests)


def test_requests_go_through_the_proxy(server, tmp_path, monkeypatch):
    add_season(server)
    with StacServer(server.folder) as proxy:
        proxy.items, proxy.url = server.items, server.url
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "")
        assert_season(download(server))
        proxy.shutdown()
    assert not server.requests


def test_planetary_computer_links_are_signed_and_tokens_are_not_stored(server):
    server.needs_token = True
    numbers = dict(
        zip(
            ("blue", "green", "red", "nir08", "swir16", "swir22"),
            ((VALUES + 0.2) / 2.75e-5).astype("uint16"),
            strict=True,
        )
    )
    bands = {**numbers, "qa_pixel": np.where(WET, 8, 64).astype("uint16")}
    server.add(
        "LC09_L2SP_190028_20230803_02_T1", DAYS[0], bands, "landsat-c2-l2", {"landsat:correction": "L2SP"}
    )
    outcome = download(server, collection="landsat", catalog=f"{server.url}/api/stac/v1")
    np.testing.assert_allclose(
        read_series(outcome["OUTPUT"], BANDS)[1][0], np.where(WET, np.nan, VALUES), atol=2e-4
    )
    assert b"granted" not in (server.folder.parent / "series.tif").read_bytes()


def test_radar_comes_as_decibels(server):
    server.add("S1A_IW_GRDH_1SDV_rtc", DAYS[0], {"vv": VALUES[3] / 2, "vh": VALUES[3] / 8}, "sentinel-1-rtc")
    _, values = read_series(download(server, collection="sentinel-1")["OUTPUT"], ["vv"])
    np.testing.assert_allclose(values[0, 0], 10 * np.log10(VALUES[3] / 2), atol=0.01)


def test_elevation_tiles_are_joined(server):
    heights = VALUES[3] * 1000
    server.add("west", "2021-04-22", {"data": heights[:, :40]}, "cop-dem-glo-30")
    server.add("east", "2021-04-22", {"data": heights[:, 40:]}, "cop-dem-glo-30", corner=(WEST + 400, NORTH))
    np.testing.assert_allclose(read_tif(download(server, collection="dem")["OUTPUT"]), heights)


@pytest.mark.parametrize(
    ("fault", "options", "message"),
    [
        (None, {"start": "2023-08-20"}, "has no sentinel-2-l2a scene"),
        (None, {"max_cloud": 1}, "Raise MAX_CLOUD"),
        (400, {}, "failed to answer"),
        (b"<html>Sign in</html>", {}, "not that of a STAC API"),
        (b"{}", {}, "not that of a STAC API"),
        (None, {"catalog": "earthsearch"}, "CATALOG"),
    ],
)
def test_each_failure_has_its_message(fault, options, message, server):
    add_season(server, days=DAYS[:1])
    server.fault = lambda path: fault
    with pytest.raises(FieldLensError, match=message):
        download(server, **options)


def test_a_catalogue_cannot_point_at_local_files(server, scene):
    add_season(server, days=DAYS[:1])
    server.items[0]["assets"]["red"]["href"] = str(scene)
    with pytest.raises(FieldLensError, match="not openly readable"):
        download(server)

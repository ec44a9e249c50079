import shutil
import tarfile
from datetime import date

import numpy as np
import pytest
import rasterio

from fieldlens.jobs.errors import InputError
from support import BANDS, DATA, lake, needs_data
from support.rasters import as_numbers, read_series, read_tif, write_tif

FORMATS = DATA / "formats"
VALUES, WET = lake(60, 80)
METADATA = """<n1:Product xmlns:n1="x"><PRODUCT_START_TIME>2023-08-21T22:19:41Z</PRODUCT_START_TIME>
<BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE>{}</n1:Product>"""


def safe(folder, offset):
    root = folder / "S2A_MSIL2A_20230821T221941_N0509_R029_T33TWM_20230822T021825.SAFE"
    classes = np.full(WET.shape, 4, "uint8")
    classes[:10] = 9
    numbers = dict(zip(("B02", "B03", "B04", "B08", "B11", "B12"), as_numbers(VALUES, offset), strict=True))
    for name, values in {**numbers, "SCL": classes}.items():
        for step in (1, 2) if name < "B08" else (1,) if name == "B08" else (2,):
            path = root / f"GRANULE/L2A_T33TWM/IMG_DATA/R{step}0m/T33TWM_20230821T221941_{name}_{step}0m.jp2"
            lossless = {"driver": "JP2OpenJPEG", "quality": 100, "reversible": True}
            write_tif(path, values[::step, ::step], None, pixel=10 * step, **lossless)
    (root / "MTD_MSIL2A.xml").write_text(
        METADATA.format("<BOA_ADD_OFFSET>-1000</BOA_ADD_OFFSET>" * bool(offset))
    )
    return root


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("entry", ["folder", "zip", "band", "metadata"])
def test_sentinel_2_product(entry, offset, tmp_path):
    root = safe(tmp_path, offset)
    source = {
        "folder": lambda: root,
        "zip": lambda: shutil.make_archive(tmp_path / "product", "zip", tmp_path, root.name),
        "band": lambda: next(root.rglob("*B11_20m.jp2")),
        "metadata": lambda: root / "MTD_MSIL2A.xml",
    }[entry]()
    series, values = read_series(source, BANDS)
    assert series.dates == [date(2023, 8, 21)]
    assert np.isnan(values[0, :, :10]).all()
    np.testing.assert_allclose(values[0, :4, 10:], VALUES[:4, 10:], atol=1e-4)
    np.testing.assert_allclose(values[0, 4:, 10::2, ::2], VALUES[4:, 10::2, ::2], atol=1e-4)


@pytest.mark.parametrize(("product", "names"), [("L30", "02 03 04 05 06 07"), ("S30", "02 03 04 8A 11 12")])
def test_hls_band_numbers_follow_the_product(product, names, tmp_path):
    stem = f"HLS.{product}.T33TWM.2024120T211159.v2.0"
    for name in ("05", "06", "07", "11"):
        write_tif(tmp_path / f"{stem}.B{name}.tif", np.full(WET.shape, 5000, "int16"), None)
    for name, values in zip(names.split(), as_numbers(VALUES).astype("int16"), strict=True):
        path = write_tif(tmp_path / f"{stem}.B{name}.tif", values, None, nodata=-9999)
    write_tif(tmp_path / f"{stem}.Fmask.tif", np.where(WET, 0b1000, 0b1100000).astype("uint8"), None)
    series, values = read_series(path, BANDS)
    assert series.dates == [date(2024, 4, 29)]
    np.testing.assert_allclose(values[0], np.where(WET, np.nan, VALUES), atol=1e-4)


def test_planetscope_with_eight_bands(tmp_path):
    stem = tmp_path / "20230818_101010_12_24ab_3B"
    numbers = as_numbers(VALUES)[[0, 0, 1, 1, 2, 2, 3, 3]]
    numbers[::2] += 500
    path = write_tif(tmp_path / f"{stem.name}_AnalyticMS_SR_8b.tif", numbers, None)
    write_tif(tmp_path / f"{stem.name}_udm2.tif", np.stack([~WET] + [WET] * 7).astype("uint8"), None)
    np.testing.assert_allclose(
        read_series(path, BANDS[:4])[1][0], np.where(WET, np.nan, VALUES[:4]), atol=1e-4
    )


def test_modis_index_with_its_reliability(tmp_path):
    name = "MOD13Q1.061__250m_16_days_{}_doy2021193_aid0001.tif"
    path = write_tif(tmp_path / name.format("NDVI"), np.array([[7000, -3000, 6000]], "int16"), None)
    write_tif(tmp_path / name.format("pixel_reliability"), np.array([[0, 0, 3]], "int16"), None)
    series, values = read_series(path)
    assert (series.dates, series.bands) == ([date(2021, 7, 12)], ("ndvi",))
    np.testing.assert_allclose(values.ravel(), [0.7, np.nan, np.nan], atol=1e-6)


def test_raw_radar_says_where_to_get_it_corrected(tmp_path):
    path = write_tif(tmp_path / "s1a-iw-grd-vv-20210101t050000.tiff", as_numbers(VALUES[0]), None)
    with pytest.raises(InputError, match="ASF HyP3"):
        read_series(path)


LANDSAT = {
    "LC08_L2SP_098084_20210503_20210508_02_T1": "SR_B5",
    "LE07_L2SP_090084_20210331_20210426_02_T1": "SR_B4",
    "LT05_L2SP_090084_19980308_20200909_02_T1": "SR_B4",
    "LC08_L2SP_008059_20191201_20200825_02_T1": "SR_B5",
}


@needs_data
@pytest.mark.parametrize("name", LANDSAT)
@pytest.mark.parametrize("as_tar", [False, True])
def test_real_landsat_level_2(name, as_tar, tmp_path):
    folder = FORMATS / "landsat_c2" / name
    with tarfile.open(tmp_path / "scene.tar", "w") as archive:
        archive.add(folder, ".")
    series, values = read_series(tmp_path / "scene.tar" if as_tar else folder / f"{name}_SR_B2.TIF", ["nir"])
    numbers, quality = (read_tif(folder / f"{name}_{band}.TIF") for band in (LANDSAT[name], "QA_PIXEL"))
    expected = np.where((quality & 0b111111 > 0) | (numbers == 0), np.nan, numbers * 2.75e-5 - 0.2)
    assert f"{series.dates[0]:%Y%m%d}" == name.split("_")[3]
    np.testing.assert_allclose(values[0, 0], expected, atol=1e-6)


@needs_data
@pytest.mark.parametrize(
    ("source", "day", "file"),
    [
        ("earth_search/S2A_33TWM_20230818_0_L2A/B02.tif", "2023-08-18", "B04.tif"),
        ("earth_search/S2A_29RKH_20200219_0_L2A/B11.tif", "2020-02-19", "B04.tif"),
        ("sentinel2_l1c_jp2/B02.jp2", "2017-07-29", "B04.jp2"),
    ],
)
def test_real_sentinel_2_bands(source, day, file):
    series, values = read_series(FORMATS / source, ["red"])
    seen = np.isfinite(values[0, 0])
    assert str(series.dates[0]) == day
    if (classes := (FORMATS / source).with_name("SCL.tif")).exists():
        assert seen.mean() == pytest.approx(np.isin(read_tif(classes), (2, 4, 5, 6, 7)).mean(), abs=0.001)
    assert seen.any()
    np.testing.assert_allclose(
        values[0, 0][seen], read_tif((FORMATS / source).with_name(file))[seen] / 1e4, atol=1e-6
    )


@needs_data
@pytest.mark.parametrize(
    ("source", "day", "low", "high"),
    [
        ("planetscope/20170831_172754_101c_3B_AnalyticMS.tif", "2017-08-31", 0.05, 0.2),
        ("landsat_c2/LC08_L1GT_089074_20220506_20220512_02_T2", "2022-05-06", 0.02, 0.2),
        ("netcdf/openEO.nc", None, 0.01, 0.2),
    ],
)
def test_other_real_products_give_reflectance(source, day, low, high):
    series, values = read_series(FORMATS / source, ["red"])
    assert day in (None, str(series.dates[0]))
    assert low < np.nanmedian(values) < high


@needs_data
def test_real_netcdf_cube_is_scaled_and_masked():
    path = FORMATS / "netcdf" / "sample_c3_sr.nc"
    numbers, classes = (read_tif(f'NETCDF:"{path}":{name}') for name in ("nbart_red", "oa_fmask"))
    expected = np.where(np.isin(classes, (1, 5)) & (numbers != -999), numbers / 1e4, np.nan)
    np.testing.assert_allclose(read_series(path, ["red"])[1][0, 0], expected, atol=1e-6)


@needs_data
def test_real_earth_engine_export_needs_only_a_date(tmp_path):
    original = FORMATS / "earth_engine" / "USA_430764_S2Hand.tif"
    with pytest.raises(InputError, match="has no date"):
        read_series(original)
    _, values = read_series(shutil.copy(original, tmp_path / "export 2019-05-22.tif"), ["swir1"])
    with rasterio.open(original) as dataset:
        np.testing.assert_allclose(values[0, 0], dataset.read(12) * 1e-4, atol=1e-6)


@needs_data
@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("sentinel2_safe_metadata/*", "holds no image bands"),
        ("hls/*Fmask.tif", "mask with no reflectance bands"),
    ],
)
def test_incomplete_real_products_say_what_they_lack(pattern, message):
    for path in FORMATS.glob(pattern):
        with pytest.raises(InputError, match=message):
            read_series(path)


@needs_data
@pytest.mark.parametrize(
    ("baseline", "offset"), [("N0214", 0), ("N0301", 0), ("N0400", 1000), ("N0509", 1000)]
)
def test_real_safe_metadata_sets_the_offset(baseline, offset, tmp_path):
    original = next(FORMATS.glob(f"sentinel2_safe_metadata/*{baseline}*"))
    root = shutil.copytree(original, tmp_path / original.name, copy_function=shutil.copyfile)
    granule = next(root.glob("GRANULE/*"))
    granule.chmod(0o755)
    # A desert, whose pixels cannot show the offset.
    path = granule / "IMG_DATA" / f"T33TWM_{original.name.split('_')[2]}_B04.tif"
    write_tif(path, np.full((20, 20), 3500 + offset, "uint16"), None)
    np.testing.assert_allclose(read_series(root)[1], 0.35, atol=1e-6)

"""A map's files as GDAL's programs and the isoxml package read them."""

import json
import math
import subprocess

import numpy as np
import onnx
import pytest
import shapely
from isoxml.converter.np_grid import to_numpy_array
from isoxml.util.isoxml_io import isoxml_from_path
from oracle import Builder

from bench import map_agreement, mosaics, program

WIDTH, HEIGHT, WEED = 900, 700, (612, 188)
CELL_M, FOOT_M, METRES_A_DEGREE = 0.1, 1200 / 3937, 111_200

# The system, the top left corner, and the units across and down that make a millimetre there.
PLACES = {
    "north": ("EPSG:32632", 318_000, 5_790_000, 1e-3, 1e-3),
    "south": ("EPSG:32755", 702_000, 6_120_000, 1e-3, 1e-3),
    "feet": ("EPSG:2227", 6_300_000, 2_150_000, 1e-3 / FOOT_M, 1e-3 / FOOT_M),
    # Square in degrees, so not on the ground.
    "degrees": ("EPSG:4326", -97.4, 49.6, 1e-3 / METRES_A_DEGREE, 1e-3 / METRES_A_DEGREE),
}


def output_of(*command, text=None):
    return subprocess.run(
        list(map(str, command)), input=text, capture_output=True, text=True, check=True
    ).stdout


@pytest.fixture(scope="module")
def red_model(tmp_path_factory):
    """Red is weed, green is crop and grey is soil."""
    weights = np.float32([[0, 0, 0], [-4, 8, -4], [8, -4, -4]])[:, :, None, None] * np.ones((4, 4)) / 8
    made = Builder(["batch", 3, "height", "width"])
    logits = made.op("Conv", "x", made.constant(weights), made.constant([3, 0, 0]), strides=[4, 4])
    made.op("Softmax", logits, axis=1)
    path = tmp_path_factory.mktemp("model") / "red.onnx"
    made.save(path)
    model = onnx.load(path)
    shipped = onnx.load(program.ROOT / "models/field.onnx").metadata_props
    kept = (
        "format",
        "task",
        "classes",
        "input",
        "working_size",
        "size_multiple",
        "mm_per_pixel",
        "weed_threshold",
    )
    model.metadata_props.extend(entry for entry in shipped if entry.key.removeprefix("weedsight.") in kept)
    onnx.save(model, path)
    return path


def field_at(place, folder):
    """The mosaic, and its weed's longitude and latitude by GDAL's own reckoning."""
    system, left, top, across, down = PLACES[place]
    pixels = np.full((HEIGHT, WIDTH, 3), 100, np.uint8)
    pixels[WEED[1] - 12 : WEED[1] + 12, WEED[0] - 12 : WEED[0] + 12] = 190, 60, 60
    pixels[400:500, 200:300] = 60, 190, 60
    corners = f"{left} {top} {left + WIDTH * across!r} {top - HEIGHT * down!r}"
    plain = mosaics.write(folder / "plain.tif", pixels)
    mosaic = mosaics.translate(plain, folder / "Hof <7> & Söhne.tif", f"-a_srs {system} -a_ullr {corners}")
    degrees = output_of("gdaltransform", "-t_srs", "EPSG:4326", mosaic, text="{} {}".format(*WEED))
    return mosaic, tuple(map(float, degrees.split()[:2]))


def metres_between(a, b):
    return METRES_A_DEGREE * math.hypot((a[0] - b[0]) * math.cos(math.radians(a[1])), a[1] - b[1])


def shapes(path, sql):
    """What ogrinfo prints of the features."""
    lines = output_of("ogrinfo", "-q", "-dialect", "sqlite", "-sql", sql, path).splitlines()
    return [shapely.from_wkt(line) for line in lines if line.lstrip().startswith(("POINT", "POLYGON"))]


def sprayed_in_task(folder):
    """The quantity, the values that are not 0, and the middles of their cells."""
    data, files = isoxml_from_path(folder / "TASKDATA")
    [task] = data.tasks
    [grid] = task.grids
    assert task.designator == "Hof <7> & Söhne"
    assert grid.filelength == len(files[grid.filename])
    zones = {zone.code: zone.process_data_variables[0] for zone in task.treatment_zones}
    assert zones[task.out_of_field_treatment_zone_code].process_data_value == 0
    assert zones[task.position_lost_treatment_zone_code].process_data_value == 0
    values = to_numpy_array(files[grid.filename], grid)
    west, south = float(grid.minimum_east_position), float(grid.minimum_north_position)
    middles = [
        (west + (column + 0.5) * grid.cell_east_size, south + (row + 0.5) * grid.cell_north_size)
        for row, column in np.argwhere(values)
    ]
    return int.from_bytes(zones[grid.treatment_zone_code].process_data_ddi), set(values[values != 0]), middles


@pytest.mark.parametrize("place", PLACES)
def test_a_known_weed_is_found_in_its_place(place, red_model, tmp_path):
    mosaic, weed = field_at(place, tmp_path)
    out = tmp_path / "map"
    result = program.command("map", mosaic, "-m", red_model, "--cell", CELL_M, "--buffer", 0, "-o", out)
    narrowing = math.cos(math.radians(weed[1])) if place == "degrees" else 1
    assert result["ground_m2"] == pytest.approx(WIDTH * HEIGHT * narrowing / 1e6, rel=0.01)

    [point] = shapes(out / "weeds.gpkg", "select ST_Transform(geom, 4326) from weeds")
    assert metres_between(weed, point.coords[0]) < 0.01
    [cell] = shapes(out / "weeds.gpkg", "select ST_Transform(geom, 4326) from cells where weeds = 1")
    assert cell.contains(point)

    assert 'ID["EPSG",4326]' in output_of("ogrinfo", "-al", "-so", out / "prescription.shp")
    sprayed = shapely.union_all(
        shapes(out / "prescription.shp", "select * from prescription where RATE = 100")
    )
    assert sprayed.contains(shapely.Point(weed))
    quantity, values, middles = sprayed_in_task(out)
    assert (quantity, values) == (289, {1})
    assert max(metres_between(weed, middle) for middle in middles) < CELL_M
    assert all(sprayed.contains(shapely.Point(middle)) for middle in middles)
    assert result["spray_m2"] == pytest.approx(len(middles) * CELL_M**2, rel=0.1)

    given, written = (
        json.loads(output_of("gdalinfo", "-json", path)) for path in (mosaic, out / "classes.tif")
    )
    for key in "size", "geoTransform", "coordinateSystem":
        assert written[key] == given[key]
    assert written["bands"][0]["noDataValue"] == 254
    assert output_of("gdallocationinfo", "-valonly", "-wgs84", out / "classes.tif", *weed) == "2\n"


@pytest.mark.parametrize(
    ("options", "l_per_ha"),
    [(["--rate", 150.5], 150.5), (["--product", program.ROOT / "examples/product.ini"], 4)],
)
def test_rates_are_in_each_format_s_units(options, l_per_ha, red_model, tmp_path):
    mosaic, weed = field_at("north", tmp_path)
    program.command("map", mosaic, "-m", red_model, *options, "-o", tmp_path)
    zones = shapes(tmp_path / "prescription.shp", f"select * from prescription where RATE = {l_per_ha}")
    assert shapely.union_all(zones).contains(shapely.Point(weed))
    mm3_per_m2 = l_per_ha * 1e6 / 1e4
    assert sprayed_in_task(tmp_path)[:2] == (1, {100 * mm3_per_m2})


def test_a_mosaic_gives_the_weeds_of_its_pictures(tmp_path):
    program.command("generate", "--train", 0, "--val", 12, "-o", tmp_path / "set")
    figures = map_agreement.compare(sorted(tmp_path.glob("set/val/images/*")), 1, [], tmp_path)
    assert figures["weeds_alone"] > 50
    assert figures["weed_iou"] > 80
    assert figures["unfamiliar_percent"] == 0

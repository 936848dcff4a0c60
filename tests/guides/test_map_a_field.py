import numpy as np
from habits import generate, rows
from PIL import Image

from bench import mosaics


def test_map_a_field(reader):
    generate(reader, "photos", val=16)
    photos = [np.array(Image.open(path)) for path in sorted(reader.folder.glob("photos/val/images/*"))]
    mosaics.write(reader.folder / "field.tif", mosaics.join(photos, 4, 4))
    (reader.folder / "trial-plots.csv").write_text(reader.block("csv"))
    reader.follow()
    report = (reader.folder / "map/report.html").read_text()
    assert report.count("<img") == 2
    assert "200 L/ha" in report
    assert len(list(reader.folder.glob("map/prescription.*"))) == 4
    assert (reader.folder / "map/TASKDATA/TASKDATA.XML").exists()
    [plot] = rows(reader.folder / "trial/plots.csv")
    assert (plot["plot"], plot["treatment"]) == ("A1", "hoed")
    assert 0.3 < float(plot["ground_m2"]) < 0.33
    assert float(plot["weeds_per_m2"]) > 0

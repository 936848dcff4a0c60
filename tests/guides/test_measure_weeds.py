from habits import generate, rows, visit


def test_measure_weeds(reader):
    generate(reader, "field", val=3)
    reader.run("cp -r field/val/images photos")
    reader.follow(
        during={" label ": visit}, before={" eval ": lambda: reader.run("cp -r field/val/masks photos")}
    )
    summary = rows(reader.folder / "results/summary.csv")
    assert len(summary) == 3
    assert {"weed_percent", "crop_percent", "target_percent", "weeds", "crops"} <= summary[0].keys()
    assert any(float(plant["area_cm2"]) > 0 for plant in rows(reader.folder / "scaled/plants.csv"))
    assert any(float(line["plants_per_m2"] or 0) > 0 for line in rows(reader.folder / "scaled/trial.csv"))
    assert (reader.folder / "report.html").exists()
    assert (reader.folder / "species/detections.json").exists()

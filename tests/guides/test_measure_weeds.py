from habits import generate, rows, visit


def test_measure_weeds(reader):
    generate(reader, "field", val=3)
    reader.run("cp -r field/val/images photos")
    reader.follow(
        during={" label ": visit}, before={" eval ": lambda: reader.run("cp -r field/val/masks photos")}
    )
    summary = rows(reader.folder / "results/summary.csv")
    assert len(summary) == 3
    assert (reader.folder / "report.html").exists()
    assert (reader.folder / "species/detections.json").exists()

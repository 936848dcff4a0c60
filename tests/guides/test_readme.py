from habits import generate, rows


def test_readme(reader):
    generate(reader, "field", val=2)
    reader.run("cp -r field/val/images photos")
    reader.follow()
    assert len(rows(reader.folder / "results/summary.csv")) == 2

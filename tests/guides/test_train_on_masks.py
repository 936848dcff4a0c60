from habits import generate, rows, visit


def test_train_on_masks(reader):
    generate(reader, "leek", train=6, val=2)
    reader.run("cp -r leek/val/images more-photos")
    reader.follow(during={" label ": visit})
    for name in "leek.onnx", "leek-float.onnx", "leek.html", "leek-careful.onnx", "leek-2.onnx":
        assert (reader.folder / name).exists()
    assert len(rows(reader.folder / "check/summary.csv")) == 2

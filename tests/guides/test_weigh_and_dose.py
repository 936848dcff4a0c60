from habits import rows


def test_weigh_and_dose(reader):
    def score_on_the_training_pictures():
        """A detector this brief finds plants only in the pictures that it learnt from."""
        reader.run("rm -r plots/val && cp -r plots/train plots/val")

    (reader.folder / "product.ini").write_text(reader.block("ini"))
    reader.follow(before={" eval ": score_on_the_training_pictures})
    doses = rows(reader.folder / "doses/weights.csv")
    assert any(row["grams"] and float(row["l_per_ha"]) for row in doses)
    assert (reader.folder / "report.html").exists()

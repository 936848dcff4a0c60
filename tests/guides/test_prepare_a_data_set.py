import cv2
import numpy as np
from habits import visit
from synthetic_photos import soil


def film_a_row(path, seed):
    ground = np.uint8(soil(seed, 320, 800)[..., None] * (150, 190, 230))
    for y in range(40, 800, 90):
        cv2.circle(ground, (100 + 120 * seed, y), 18, (40, 160, 50), -1)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (320, 240))
    for row in range(0, 560, 20):
        video.write(ground[row : row + 240])
    video.release()


def test_prepare_a_data_set(reader):
    def accept_the_models_masks():
        reader.run("weedsight segment photos/images --most-likely -o proposed && cp -r proposed/masks photos")

    for seed in 0, 1:
        film_a_row(reader.folder / f"row-{seed + 1}.mp4", seed)
    reader.follow(during={" label ": visit}, before={" split ": accept_the_models_masks})
    assert list((reader.folder / "field/val/masks").iterdir())
    assert (reader.folder / "field-yolo/data.yaml").exists()

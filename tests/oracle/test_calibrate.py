"""`calibrate` on synthetic photos, against their known truth and against OpenCV's own calibration."""

import json
import shutil
import subprocess

import cv2
import numpy as np
import pypdfium2
import pytest
from synthetic_photos import HEIGHT, HELD, LYING, WIDTH, Camera, Geometry, print_page, soil, undistort

from bench.label_page import PROGRAM

MACHINE = """[machine]
mode = fallow
[camera]  # mine
source = video
path = film.y4m
size = 640x480
rate = 30 fps
height = 800 mm   # by tape
view_width = 740 mm
[tools]
kind = nozzle
count = 4
spacing = 100 mm
distance = 1000 mm
width = 100 mm
"""
PIXELS = np.mgrid[0:WIDTH:9j, 0:HEIGHT:7j].reshape(2, -1).T * 0.98 + 5


def calibrate(folder, *words, status=0):
    command = [PROGRAM, "calibrate", *map(str, words), "--json", "--threads", "1"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) | {"notes": done.stderr}


def save(folder, photos):
    folder.mkdir()
    for i, photo in enumerate(photos):
        cv2.imwrite(str(folder / f"{i}.jpg"), photo, [cv2.IMWRITE_JPEG_QUALITY, 90])
    return folder


def film(folder, frames):
    with open(folder / "film.y4m", "wb") as out:
        out.write(b"YUV4MPEG2 W640 H480 F30:1 Cmono XCOLORRANGE=FULL\n")
        for frame in frames:
            out.write(b"FRAME\n" + frame.tobytes())


def refusal(machine, *words):
    before = machine.read_bytes()
    message = calibrate(machine.parent, words[0], machine, *words[1:], status=1)["error"]
    assert machine.read_bytes() == before
    return message


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    cv2.setNumThreads(1)
    return tmp_path_factory.mktemp("calibrate")


@pytest.fixture(scope="module")
def page(home):
    calibrate(home, "target", "-o", "target.pdf")
    return print_page(home / "target.pdf")


@pytest.fixture(scope="module")
def camera():
    return Camera()


@pytest.fixture(scope="module")
def held(camera, page):
    return [camera.held(page, *pose) for pose in HELD]


@pytest.fixture(scope="module")
def lying(camera, page):
    """As printed with 'fit to page'."""
    return [camera.lying(page, *place, print_scale=0.95) for place in LYING]


@pytest.fixture(scope="module")
def steps(home, held, lying):
    """The results of the first two steps, whose machine is `home`'s."""
    (home / "machine.ini").write_text(MACHINE)
    lens = calibrate(home, "lens", "machine.ini", save(home / "held", held))
    return lens | {
        "ground": calibrate(home, "ground", "machine.ini", save(home / "lying", lying), "--ruler", 228)
    }


@pytest.fixture
def machine(home, steps, tmp_path):
    return shutil.copy(home / "machine.ini", tmp_path / "machine.ini")


def matrix_of(lens):
    (fx, fy), (cx, cy) = lens["focal_px"], lens["centre_px"]
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def lens_error_px(camera, matrix, distortion):
    """The worst over the picture, apart from a turn of the whole camera, which the ground's step takes up."""
    true, found = camera.undistort(PIXELS), undistort(PIXELS, matrix, np.array(distortion))
    true, found = (rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in (true, found))
    u, _, vt = np.linalg.svd(true.T @ found)
    return np.linalg.norm(true @ u @ vt - found, axis=1).max() * camera.matrix[0, 0]


@pytest.mark.parametrize(
    ("paper", "size_mm"),
    [
        ("a4", (297, 210)),
        ("letter", (279.4, 215.9)),
        ("a3", (420, 297)),
        ("tabloid", (431.8, 279.4)),
        ("a2", (594, 420)),
    ],
)
def test_the_print_is_true_to_scale(tmp_path, paper, size_mm):
    ruler_mm = calibrate(tmp_path, "target", "--paper", paper, "-o", "t.pdf")["ruler_mm"]
    assert (
        f"ruler is {ruler_mm} mm long"
        in pypdfium2.PdfDocument(tmp_path / "t.pdf")[0].get_textpage().get_text_range()
    )
    ink = np.uint8(print_page(tmp_path / "t.pdf") < 160)
    np.testing.assert_allclose(np.array(ink.shape[::-1]) / 5, size_mm, atol=0.3)
    _, _, boxes, centres = (
        part[1:] if np.ndim(part) else part for part in cv2.connectedComponentsWithStats(ink)
    )
    dots = centres[(boxes[:, 3] > 1.5 * ruler_mm / 10) & (boxes[:, 2] < ruler_mm)] / 5
    assert len(dots) == 77
    np.testing.assert_allclose(np.ptp(dots, axis=0), [ruler_mm, 0.6 * ruler_mm], atol=0.2)
    assert boxes[:, 2].max() / 5 == pytest.approx(ruler_mm, abs=1)
    rows, columns = np.nonzero(ink)
    unprintable_px = 6 * 5
    assert (
        min(rows.min(), columns.min(), len(ink) - rows.max(), ink.shape[1] - columns.max()) > unprintable_px
    )


def calibrate_with_opencv(folder):
    """Its own dot finder needs the whole sheet in view."""
    settings = cv2.SimpleBlobDetector_Params()
    settings.minArea, settings.minDistBetweenBlobs = 25, 4
    finder = cv2.SimpleBlobDetector_create(settings)
    photos = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.iterdir())]
    grids = [
        cv2.findCirclesGrid(photo, (11, 7), blobDetector=finder, flags=cv2.CALIB_CB_SYMMETRIC_GRID)
        for photo in photos
    ]
    found = [dots for whole, dots in grids if whole]
    sheet = np.float32([(x, y, 0) for y in range(7) for x in range(11)])
    _, matrix, distortion, *_ = cv2.calibrateCamera(
        [sheet] * len(found), found, (WIDTH, HEIGHT), None, None, flags=cv2.CALIB_FIX_K3
    )
    return matrix, distortion.ravel(), len(found)


def test_the_lens_agrees_with_the_truth_and_with_opencv(home, camera, steps):
    assert steps["pictures"] == len(HELD)
    assert steps["residual_mm"] < 0.1
    matrix, distortion, used = calibrate_with_opencv(home / "held")
    assert used >= 8
    for other_matrix, other_distortion in (camera.matrix, camera.distortion), (matrix, distortion):
        np.testing.assert_allclose(matrix_of(steps), other_matrix, atol=2)
        np.testing.assert_allclose(steps["distortion"], other_distortion, atol=0.01)
    ours, theirs = (
        lens_error_px(camera, matrix_of(steps), steps["distortion"]),
        lens_error_px(camera, matrix, distortion),
    )
    print(f"residual {steps['residual_mm']:.3f} mm; worst lens error {ours:.2f} px, OpenCV's {theirs:.2f} px")
    assert ours < 0.5


def test_three_steps_place_every_pixel_on_the_ground(machine, camera, page, steps):
    ground = steps["ground"]
    assert ground["residual_mm"] < 0.2
    # The second tool is at x = -50, y = -1000.
    drive = [camera.lying(page, -20, y, 33, print_scale=0.95) for y in (230, 60, -130)]
    offset = calibrate(
        machine.parent,
        "offset",
        machine,
        save(machine.parent / "drive", drive),
        "--tool",
        2,
        "--ahead",
        1230,
        "--right",
        30,
    )
    found = Geometry(
        matrix_of(steps),
        steps["distortion"],
        (offset["x_mm"], offset["y_mm"], ground["height_mm"]),
        offset["yaw_deg"],
        ground["pitch_deg"],
        ground["roll_deg"],
    )
    worst_mm = np.linalg.norm(found.ground(PIXELS) - camera.ground(PIXELS), axis=1).max()
    print(f"residual {ground['residual_mm']:.3f} mm; worst place on the ground {worst_mm:.2f} mm")
    assert worst_mm < 1
    assert offset["yaw_deg"] == pytest.approx(camera.yaw, abs=0.05)

    text = machine.read_text()
    assert f"height = {ground['height_mm']:.1f} mm # by tape" in text
    checked = subprocess.run([PROGRAM, "run", machine, "--check"], capture_output=True, text=True, check=True)
    assert f"x {round(offset['x_mm'], 1):g} mm, y {round(offset['y_mm'], 1):g} mm" in checked.stdout
    machine.write_text(text.replace("\nsize = 640x480", "\nsize = 800x600"))
    assert "calibrated at 640x480" in refusal(machine, "mask")


def test_a_bent_sheet_is_left_out_and_many_are_refused(machine, camera, page, held):
    bent = [camera.held(page, *pose, bend_mm=4 * (-1) ** i) for i, pose in enumerate(HELD[:7])]
    grain = np.uint8(255 * soil(3))
    result = calibrate(machine.parent, "lens", machine, save(machine.parent / "one", [bent[0], grain, *held]))
    assert "0.jpg is left out" in result["notes"]
    assert "1.jpg: the target was not found" in result["notes"]
    assert result["pictures"] == len(held)
    assert "the fit is poor" in refusal(machine, "lens", save(machine.parent / "many", bent + held[7:]))


def test_photos_that_cannot_tell_the_lens_are_refused(machine, camera, page, held):
    def message(name, photos):
        return refusal(machine, "lens", save(machine.parent / name, photos))

    assert "and 6 are needed" in message("few", held[:3])
    assert "top right corner" in message("gap", held[:5] + held[6:])
    assert "focal length uncertain" in message(
        "flat", [camera.held(page, spot, (0, 0, 0)) for spot, _ in HELD[3:]]
    )
    assert "mirror image" in message("mirrored", [held[0][:, ::-1]])
    assert "is 320x240" in message("small", [held[0][::2, ::2]])


def test_a_wrong_ground_or_drive_is_refused(home, machine, camera, page, lying):
    assert "measure the printed ruler again" in refusal(machine, "ground", home / "lying", "--ruler", 340)
    assert "the fit is poor" in refusal(machine, "ground", home / "held", "--ruler", 240)
    assert "each corner" in refusal(
        machine, "ground", save(machine.parent / "three", lying[:3]), "--ruler", 228
    )

    def message(name, *places):
        photos = save(machine.parent / name, [camera.lying(page, *place) for place in places])
        return refusal(machine, "offset", photos, "--tool", 1, "--ahead", 1200, "--right", -150)

    assert "drive forwards" in message("reversed", (0, -100), (0, 200))
    assert "drive straight" in message("turned", (0, 200, 0), (0, -100, 3))
    assert "both measures" in message("mismeasured", (0, 200), (0, -100))
    assert "moved only" in message("short", (0, 200), (0, 150))
    assert "first photo" in message("late", (0, 900), (0, 200), (0, -100))


def test_it_takes_its_own_pictures_from_the_camera(machine, camera, page, held, steps):
    # A sheet that never rests is not taken.
    film(machine.parent, held + [photo for photo in held[2:] for _ in range(11)])
    result = calibrate(machine.parent, "lens", machine)
    assert result["pictures"] == len(held) - 2
    np.testing.assert_allclose(matrix_of(result), camera.matrix, atol=2)

    drive = [camera.lying(page, 0, y) for y in range(200, -200, -80)]
    film(machine.parent, drive[:1] * 11 + drive)
    offset = calibrate(machine.parent, "offset", machine, "--tool", 3, "--ahead", 1200, "--right", -50)
    np.testing.assert_allclose([offset["x_mm"], offset["y_mm"]], camera.place[:2], atol=3)


def test_the_mask_covers_parts_of_any_colour_but_not_their_shadow(machine):
    random = np.random.default_rng(0)
    ground = np.uint8(np.clip(soil(2, WIDTH, 2000)[..., None] * (210, 260, 320), 0, 255))
    parts, paint = np.zeros((HEIGHT, WIDTH), np.uint8), np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    for canvas, colours in (parts, (1, 1, 1)), (paint, ((40, 150, 50), (15, 15, 15), (190, 190, 190))):
        cv2.rectangle(canvas, (0, 420), (400, 480), colours[0], -1)  # a green bar
        cv2.line(canvas, (500, 0), (640, 300), colours[1], 12)  # a black hose
        cv2.circle(canvas, (80, 60), 30, colours[2], -1)
    cv2.putText(paint, "Brand 42", (40, 465), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (30, 220, 240), 3)

    def frame(row):
        picture = ground[row : row + HEIGHT].astype(np.float32)
        picture[:, 200:330] *= 0.35
        shake = random.integers(-1, 2)
        covered = np.roll(parts, shake, axis=1) > 0
        picture[covered] = np.roll(paint, shake, axis=1)[covered]
        noise = random.standard_normal((HEIGHT, WIDTH, 1), np.float32) * 2
        return np.uint8(np.clip(picture * random.uniform(0.8, 1.1) + noise, 0, 255))

    standing = save(machine.parent / "standing", [frame(1500) for _ in range(22)])
    assert "drive a few metres" in refusal(machine, "mask", standing)
    driving = save(machine.parent / "driving", [frame(row) for row in range(1500, 400, -37)])
    result = calibrate(machine.parent, "mask", machine, standing, driving)
    black = cv2.imread(result["mask"]).sum(axis=2) < 3 * 64
    assert black[parts > 0].all()
    assert not black[cv2.dilate(parts, np.ones((25, 25))) == 0].any()
    assert "mask = camera1-mask1.png" in machine.read_text()
    subprocess.run([PROGRAM, "run", machine, "--check"], capture_output=True, check=True)

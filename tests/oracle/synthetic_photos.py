"""Synthetic photos of the printed target, with known truth. PDFium prints it, and OpenCV is the lens."""

import cv2
import numpy as np
import pypdfium2

WIDTH, HEIGHT = 640, 480
PRINT_PX_PER_MM = 5


def print_page(path):
    """The page as grey levels, with its middle in the middle of the picture."""
    page = pypdfium2.PdfDocument(path)[0]
    return np.array(page.render(scale=PRINT_PX_PER_MM * 25.4 / 72 - 1e-5).to_pil().convert("L"))


def turn(x=0.0, y=0.0, z=0.0):
    """About each axis in turn, in degrees."""
    about = [
        cv2.Rodrigues(np.radians(angle) * axis)[0] for angle, axis in zip((x, y, z), np.eye(3), strict=True)
    ]
    return about[2] @ about[1] @ about[0]


def soil(seed, width=WIDTH, height=HEIGHT):
    random = np.random.default_rng(seed)
    layers = [
        cv2.resize(
            random.normal(0, 1, (height // size, width // size)),
            (width, height),
            interpolation=cv2.INTER_CUBIC,
        )
        for size in (2, 5, 16)
    ]
    return np.clip(0.4 + 0.07 * sum(layers), 0.05, 1)


class Geometry:
    """A lens and its place. The machine's axes are x to the right, y forward and z up."""

    def __init__(self, matrix, distortion, place, yaw, pitch, roll):
        self.matrix, self.distortion, self.place = np.array(matrix), np.array(distortion), np.array(place)
        self.yaw = yaw
        # Columns: the picture's right, its down, and the line of sight.
        self.axes = turn(z=yaw) @ np.diag([1, -1, -1]) @ turn(x=pitch) @ turn(y=roll)

    def undistort(self, pixels):
        return undistort(pixels, self.matrix, self.distortion)

    def ground(self, pixels):
        rays = self.undistort(pixels) @ self.axes.T
        return self.place[:2] - rays[:, :2] * self.place[2] / rays[:, 2:]


class Camera(Geometry):
    """A cheap lens, mounted a little askew. It samples each pixel four times."""

    def __init__(self, focal=620.0, distortion=(-0.28, 0.09, 0.0012, -0.0008, 0.0), size=(WIDTH, HEIGHT)):
        self.size = width, height = size
        matrix = [[focal, 0, 0.511 * width], [0, 1.003 * focal, 0.489 * height], [0, 0, 1]]
        super().__init__(matrix, distortion, (23.0, -41.0, 830.0), yaw=2.5, pitch=7.0, roll=-3.0)
        rays = self.undistort(np.mgrid[:width, :height].T.reshape(-1, 2)).reshape(height, width, 3)
        self.rays = cv2.resize(rays.astype(np.float32), None, fx=2, fy=2)
        self.soil = soil(1, 2 * width, 2 * height).astype(np.float32)
        self.random = np.random.default_rng(0)

    def shoot(self, page, axes, middle, print_scale=1.0, bend_mm=0.0):
        """`axes` and `middle` are the sheet's, as the camera has them. With blur, uneven light and noise."""
        to_sheet = np.linalg.inv(np.column_stack([axes[:, 0], axes[:, 1], middle]))
        seen = cv2.transform(self.rays, to_sheet)
        x, y = seen[..., 0] / seen[..., 2], seen[..., 1] / seen[..., 2]
        y += bend_mm * (x / 120) ** 2
        scale = np.float32(PRINT_PX_PER_MM / print_scale)
        maps = (page.shape[1] - 1) / 2 + scale * x, (page.shape[0] - 1) / 2 - scale * y
        paper = cv2.GaussianBlur(0.08 + page.astype(np.float32) * (0.8 / 255), None, 1.2)
        light = cv2.remap(paper, *maps, cv2.INTER_LINEAR, self.soil.copy(), cv2.BORDER_TRANSPARENT)
        light = cv2.GaussianBlur(cv2.resize(light, self.size, interpolation=cv2.INTER_AREA), None, 0.7)
        light *= np.linspace(0.55, 1, self.size[0]) * np.linspace(1, 0.8, self.size[1])[:, None]
        return np.clip(255 * light**0.7 + self.random.normal(0, 2.5, light.shape), 0, 255).astype(np.uint8)

    def held(self, page, spot, tilt, distance_mm=560, **options):
        """The sheet's middle is at `spot`, in shares of the picture."""
        middle = self.undistort(np.array([spot]) * self.size)[0] * distance_mm
        return self.shoot(page, turn(*tilt) @ np.diag([1, -1, -1]), middle, **options)

    def lying(self, page, x_mm, y_mm, turn_deg=0.0, z_mm=0.0, **options):
        middle = self.axes.T @ (np.array([x_mm, y_mm, z_mm]) - self.place)
        return self.shoot(page, self.axes.T @ turn(z=turn_deg), middle, **options)


def undistort(pixels, matrix, distortion):
    """Rays with z = 1."""
    exactly = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 60, 1e-4)
    flat = cv2.undistortPoints(np.float64(pixels)[:, None], matrix, distortion, criteria=exactly)
    return np.column_stack([flat.reshape(-1, 2), np.ones(len(pixels))])


# Where the sheet is held, and how it is tilted and turned.
HELD = [
    ((0.5, 0.5), (30, 0, 0)),
    ((0.5, 0.5), (0, 35, 90)),
    ((0.45, 0.5), (-30, -20, 200)),
    ((0.55, 0.45), (15, -30, 20)),
    ((0.24, 0.22), (20, 15, 0)),
    ((0.76, 0.22), (-20, 15, 180)),
    ((0.24, 0.78), (15, -20, 5)),
    ((0.76, 0.78), (-15, -20, -5)),
    ((0.5, 0.2), (25, 5, 0)),
    ((0.5, 0.8), (-25, 0, 180)),
    ((0.17, 0.5), (0, 25, 90)),
    ((0.83, 0.5), (5, -25, 270)),
    ((0.13, 0.13), (0, 10, 0)),
    ((0.87, 0.87), (10, 0, 180)),
]
LYING = [(0, 60, 10), (-230, 220, 0), (270, 230, 170), (-230, -110, 90), (260, -90, -20)]

"""What a careful person would write around a peer with OpenCV, to get the same class map as Weedsight."""

import cv2
import numpy as np

from bench import peers
from bench.bridge import Bytes
from bench.inputs import Model
from bench.peers import Job, Setting


def working_shape(model: Model, width: int, height: int) -> tuple[int, int]:
    scale = model.working_size / min(width, height)
    return round(width * scale), round(height * scale)


def padded_job(model: Model, width: int, height: int, threads: int) -> Job:
    columns, rows = map(model.padded, working_shape(model, width, height))
    return Job(model, columns, rows, threads)


class Pipeline:
    """For pictures of one size."""

    def __init__(
        self, peer: str, setting: Setting, model: Model, width: int, height: int, threads: int
    ) -> None:
        self.size, self.small = (width, height), working_shape(model, width, height)
        self.job = padded_job(model, width, height, threads)
        self.network = peers.open_network(peer, setting, self.job)

    def from_rgb(self, rgb: Bytes) -> Bytes:
        if rgb.shape[1::-1] != self.small:
            rgb = cv2.resize(rgb, self.small, interpolation=cv2.INTER_AREA)
        right, bottom = self.job.width - self.small[0], self.job.height - self.small[1]
        self.network.feed(
            cv2.copyMakeBorder(rgb, 0, bottom, 0, right, cv2.BORDER_REPLICATE) if right or bottom else rgb
        )
        self.network.run()
        # Bytes enlarge and compare several times faster than floats, and np.argmax is slower still.
        width, height = self.size
        whole = round(width * self.job.width / self.small[0]), round(height * self.job.height / self.small[1])
        soil, crop, weed = (
            cv2.resize(cv2.convertScaleAbs(plane, alpha=255), whole) for plane in self.network.read()
        )
        is_weed = (weed > np.maximum(soil, crop)).view(np.uint8)
        classes: Bytes = np.maximum((crop > soil).view(np.uint8), is_weed + is_weed)
        return classes[:height, :width]

    def from_yuv420(self, yuv: Bytes) -> Bytes:
        """Shrinks before converting colours, which leaves fewer pixels to convert."""
        width, height = self.size
        if self.small == self.size:
            return self.from_rgb(cv2.cvtColor(yuv, cv2.COLOR_YUV2RGB_I420))
        columns, rows = (side + side % 2 for side in self.small)
        planes = [cv2.resize(yuv[:height], (columns, rows), interpolation=cv2.INTER_AREA)]
        for chroma in yuv[height:].reshape(2, height // 2, width // 2):
            planes.append(cv2.resize(chroma, (columns // 2, rows // 2), interpolation=cv2.INTER_AREA))
        small = np.concatenate(planes, axis=None).reshape(-1, columns)
        return self.from_rgb(cv2.cvtColor(small, cv2.COLOR_YUV2RGB_I420))

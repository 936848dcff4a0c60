import cv2
import numpy as np

from bench.bridge import Floats
from bench.peers import Job, Network, Setting, make_input

SETTINGS = [Setting("fp32"), Setting("int8")]


def open_network(setting: Setting, job: Job) -> Network:
    cv2.setNumThreads(job.threads)
    net = cv2.dnn.readNetFromONNX(str(job.model.int8 if setting.precision == "int8" else job.model.fp32))
    source, feed = make_input(setting, job)

    def run() -> None:
        net.setInput(source)
        outputs[:] = [np.asarray(net.forward())[0]]

    outputs: list[Floats] = []
    return Network(feed, run, lambda: outputs[0])

import functools

import numpy as np

from bench import bridge
from bench.inputs import planar
from bench.peers import Job, Network, Setting

SETTINGS = [Setting("fp32"), Setting("fp32", byte_input=True), Setting("int8", byte_input=True)]


def open_network(setting: Setting, job: Job) -> Network:
    path = job.model.int8 if setting.precision == "int8" else job.model.fp32
    session = bridge.Session(path, [job.shape], job.threads, pixels=setting.byte_input)
    if not setting.byte_input:
        return Network(lambda rgb: session.feed(planar(rgb)), session.run, lambda: session.read()[0])
    rgbx = np.zeros((job.height, job.width, 4), np.uint8)
    run = functools.partial(bridge.library().bridge_run_pixels, session.network, rgbx.ctypes)
    return Network(functools.partial(np.copyto, rgbx[..., :3]), run, lambda: session.read()[0])

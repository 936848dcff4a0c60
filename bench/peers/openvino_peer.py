import functools
import os
from pathlib import Path

import openvino as ov

from bench.bridge import Floats
from bench.inputs import cached, calibration
from bench.peers import Job, Network, Setting, make_input
from bench.race import Unavailable

# In int8, `option` is the precision of the layers that stay float.
SETTINGS = [
    Setting(precision, own, byte_input, option)
    for precision, own, option in (
        *((precision, False, "") for precision in ("fp32", "bf16", "fp16")),
        *(("int8", own, option) for own in (False, True) for option in ("", "bf16")),
    )
    for byte_input in (False, True)
]


def quantize(source: Path, target: Path, inputs: list[Floats] | None = None) -> None:
    os.environ["NNCF_CI"] = "1"  # no telemetry
    import nncf

    nncf.disable_logging()
    with open(os.devnull, "w") as silence:  # its progress bars
        os.dup2(silence.fileno(), 1)
    inputs = inputs or calibration()
    model = nncf.quantize(ov.Core().read_model(source), nncf.Dataset(inputs), subset_size=len(inputs))
    ov.save_model(model, target, compress_to_fp16=False)


def open_network(setting: Setting, job: Job) -> Network:
    core = ov.Core()
    floats = (setting.option or "fp32") if setting.precision == "int8" else setting.precision
    if floats.upper() not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise Unavailable
    path = job.model.int8 if setting.precision == "int8" else job.model.fp32
    model = core.read_model(cached(job.model.fp32, "nncf.xml", quantize) if setting.own_quantiser else path)
    model.reshape(list(job.shape))
    if setting.byte_input:
        steps = ov.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
        model = steps.build()
    options = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": job.threads,
        "INFERENCE_PRECISION_HINT": floats.replace("fp", "f"),
        "ENABLE_HYPER_THREADING": True,  # or it may use fewer threads than the other sides
        "ENABLE_CPU_PINNING": job.threads > 1,  # several single-threaded copies would share one core
    }
    request = core.compile_model(model, "CPU", options).create_infer_request()
    source, feed = make_input(setting, job)
    request.set_input_tensor(ov.Tensor(source, shared_memory=True))
    # The base class's method skips the Python code that sorts out inputs and wraps outputs.
    run = functools.partial(super(ov.InferRequest, request).infer, {}, True, False)
    return Network(feed, run, lambda: request.get_output_tensor().data[0])

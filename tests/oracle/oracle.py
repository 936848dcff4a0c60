"""What the tests against ONNX Runtime share."""

import numpy as np
import onnx
import onnxruntime as ort

from bench import bridge


def run_oracle(path, values):
    """Every node as ONNX defines it, with no fusion that could change its rounding."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    return session.run(None, {session.get_inputs()[0].name: values})[0]


def run_ours(path, values, **options):
    session = bridge.Session(path, [values.shape], **options)
    session.feed(values)
    session.run()
    return session.read()


def assert_valid_and_equal(path, values, **options):
    onnx.checker.check_model(path, full_check=True)
    np.testing.assert_allclose(
        run_ours(path, values, **options), run_oracle(path, values), rtol=1e-4, atol=1e-4
    )


class Builder:
    """Builds a model node by node, from the input "x" to the last node's output."""

    def __init__(self, shape, seed=0):
        self.shape = list(shape)
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants = [], []

    def constant(self, values, dtype=np.float32):
        self.constants.append(
            onnx.numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}")
        )
        return self.constants[-1].name

    def normal(self, *shape):
        return self.constant(self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape))

    def op(self, op, *inputs, **attributes):
        self.nodes.append(onnx.helper.make_node(op, inputs, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def values(self):
        return self.random.random(self.shape, np.float32)

    def model(self, opset=17):
        def value(name, shape):
            return [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]

        output = value(self.nodes[-1].output[0], [None] * len(self.shape))
        graph = onnx.helper.make_graph(self.nodes, "test", value("x", self.shape), output, self.constants)
        return onnx.helper.make_model(
            graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", opset)]
        )

    def save(self, path, opset=17):
        onnx.save(self.model(opset), path)
        return path

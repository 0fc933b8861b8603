"""What a case is, and how to read folders of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"

ELEMENT_TYPES = {
    getattr(TensorProto, name)
    for name in ["BOOL", "FLOAT16", "FLOAT", "DOUBLE"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}
RANDOM_TESTS = ("test_bernoulli", "test_training_dropout")


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict[str, np.ndarray]
    # In the graph's order; or a part of the message, if the model or its inputs must be refused.
    expected: list[np.ndarray] | str


def read_tensors(folder: Path, kind: str) -> list[np.ndarray]:
    count = len(list(folder.glob(f"{kind}_*.pb")))
    paths = [folder / f"{kind}_{i}.pb" for i in range(count)]
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def read_case(folder: Path) -> Case:
    """From the layout of ONNX's backend tests. With no outputs, any error is expected."""
    model = onnx.load(folder / "model.onnx")
    data = folder / "test_data_set_0"
    constants = {tensor.name for tensor in model.graph.initializer}
    names = [value.name for value in model.graph.input if value.name not in constants]
    inputs = dict(zip(names, read_tensors(data, "input"), strict=True))
    return Case(folder.name, model, inputs, read_tensors(data, "output") or "error")


def cases_in(root: Path, pattern: str) -> Iterator[Case]:
    """Those that are not random, and that take and give only tensors which NumPy can hold."""
    for path in sorted(root.glob("*/model.onnx")):
        if path.parent.name.startswith(RANDOM_TESTS) or not re.search(pattern, path.parent.name):
            continue
        graph = onnx.load(path).graph
        if {v.type.tensor_type.elem_type for v in [*graph.input, *graph.output]} <= ELEMENT_TYPES:
            yield read_case(path.parent)

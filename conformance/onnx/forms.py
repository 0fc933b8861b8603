"""Other forms of a case, which must give the same values.

The node tests have static shapes, no weights and the newest opset. Real models do not.
"""

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import onnx
from cases import Case
from onnx import helper, numpy_helper

OLDEST_OPSET = 7

# The opset from which a node of each type means what it does in the newest.
SAME_MEANING_SINCE = {
    "GridSample": 20,
    "GroupNormalization": 21,
    "Hardmax": 13,
    "LogSoftmax": 13,
    "OneHot": 11,
    "Resize": 11,
    "RoiAlign": 16,
    "Scan": 9,
    "Softmax": 13,
}
# For inputs that were once attributes of another name.
FORMER_NAMES = {"constant_value": "value", "K": "k"}


def with_symbolic_extents(case: Case) -> Case:
    """Vectors but the first input keep their length, which often decides a rank."""
    model = copy.deepcopy(case.model)
    del model.graph.value_info[:]
    for number, value in enumerate([*model.graph.input, *model.graph.output]):
        dims = value.type.tensor_type.shape.dim
        if len(dims) > 1 or not 0 < number < len(model.graph.input):
            for axis, dim in enumerate(dims):
                dim.dim_param = f"extent_{number}_{axis}"
    return replace(case, model=model)


def with_initializers(case: Case, first: int) -> Case:
    """The inputs from `first` on become constants of the model."""
    model = copy.deepcopy(case.model)
    inputs = dict(case.inputs)
    for value in model.graph.input[first:]:
        if (given := inputs.pop(value.name, None)) is not None:
            model.graph.initializer.append(numpy_helper.from_array(given, value.name))
    del model.graph.input[first:]
    model.ir_version = max(model.ir_version, 4)  # Before that, each initializer was an input too.
    return replace(case, model=model, inputs=inputs)


def as_attribute(name: str, value: np.ndarray, kind: int) -> onnx.AttributeProto:
    kinds = onnx.AttributeProto
    elements = value.astype(float if kind in (kinds.FLOAT, kinds.FLOATS) else int).ravel().tolist()
    is_list = kind in (kinds.INTS, kinds.FLOATS)
    return helper.make_attribute(name, elements if is_list else elements[0], attr_type=kind)


def at_opset(case: Case, schema: onnx.defs.OpSchema) -> Case | None:
    """The case of one node as `schema` has it, or None if that cannot express it."""
    model = copy.deepcopy(case.model)
    [node] = model.graph.node
    newest = onnx.defs.get_schema(node.op_type, model.opset_import[0].version)
    model.opset_import[0].version = max(schema.since_version, OLDEST_OPSET)
    inputs = dict(case.inputs)
    while len(schema.inputs) < len(node.input) <= len(newest.inputs):
        formal = newest.inputs[len(node.input) - 1].name
        name = FORMER_NAMES.get(formal, formal)
        if not (given := node.input.pop()):
            continue
        if name not in schema.attributes or given not in inputs:
            return None
        node.attribute.append(as_attribute(name, inputs.pop(given), schema.attributes[name].type))
        model.graph.input.remove(next(each for each in model.graph.input if each.name == given))
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return None
    return replace(case, model=model, inputs=inputs)


def older_schemas(case: Case) -> Iterator[onnx.defs.OpSchema]:
    if len(case.model.graph.node) != 1 or (node := case.model.graph.node[0]).domain:
        return
    oldest = SAME_MEANING_SINCE.get(node.op_type, OLDEST_OPSET)
    schema = onnx.defs.get_schema(node.op_type, case.model.opset_import[0].version)
    while (version := schema.since_version - 1) >= oldest and onnx.defs.has(node.op_type, version):
        schema = onnx.defs.get_schema(node.op_type, version)
        yield schema


def other_forms(case: Case) -> Iterator[tuple[str, Case]]:
    yield "symbolic", with_symbolic_extents(case)
    if case.inputs:
        yield "constant", with_initializers(case, 0)
    if len(case.inputs) > 1:
        yield "weights", with_symbolic_extents(with_initializers(case, 1))
    for schema in older_schemas(case):
        if older := at_opset(case, schema):
            yield f"opset{older.model.opset_import[0].version}", older

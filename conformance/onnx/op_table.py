"""Writes the table that ends docs/onnx-ops.md, from what weft says it lacks and what passes."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import onnx
from cases import Case
from forms import OLDEST_OPSET
from making import floats
from onnx import helper, numpy_helper
from onnx.defs import OpSchema
from runner import Runner

PAGE = Path(__file__).parents[2] / "docs/onnx-ops.md"
HEADER = "| Op | Versions | Node tests passed |\n|---|---|---|\n"


def full_name(domain: str, op_type: str) -> str:
    return f"{domain}.{op_type}" if domain else op_type


def probe(schema: OpSchema) -> onnx.NodeProto:
    value = numpy_helper.from_array(floats(1)) if schema.name == "Constant" else None
    inputs = ["x"] * schema.min_input
    return helper.make_node(schema.name, inputs, [schema.name], domain=schema.domain, value=value)


def missing_ops(runner: Runner, domain: str, opset: int, schemas: list[OpSchema]) -> set[str]:
    """weft lists the ops that it lacks before it looks at their inputs."""
    x = floats(1)
    graph = helper.make_graph(
        [probe(schema) for schema in schemas],
        "every_op",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, x.shape)],
        [helper.make_empty_tensor_value_info(schema.name) for schema in schemas],
    )
    graph.node.append(helper.make_node("NoSuchOp", ["x"], ["none"], domain=domain))
    graph.output.append(helper.make_empty_tensor_value_info("none"))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)])
    message = runner.run(Case("every_op", model, {"x": x}, []), []).detail
    missing = set(re.findall(r"([\w.]+) \(opset", message))
    assert full_name(domain, "NoSuchOp") in missing, message
    return missing


def supported_versions(runner: Runner) -> dict[str, list[int]]:
    """For each op, the versions of its schema that weft takes."""
    schemas_by_opset = defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        opset = max(schema.since_version, 1 if schema.domain else OLDEST_OPSET)
        current = onnx.defs.get_schema(schema.name, opset, schema.domain)
        if current.since_version == schema.since_version:
            schemas_by_opset[schema.domain, opset].append(schema)
    versions: dict[str, list[int]] = defaultdict(list)
    for (domain, opset), schemas in sorted(schemas_by_opset.items()):
        missing = missing_ops(runner, domain, opset, schemas)
        for schema in schemas:
            name = full_name(domain, schema.name)
            versions[name] += [] if name in missing else [schema.since_version]
    return versions


def current_page(runner: Runner, node_tests: list[Case], passed: set[str]) -> str:
    tests, passes = Counter[str](), Counter[str]()
    for case in node_tests:
        if len(case.model.graph.node) == 1 and "_expanded" not in case.name:
            name = full_name(case.model.graph.node[0].domain, case.model.graph.node[0].op_type)
            tests[name] += 1
            passes[name] += case.name in passed
    page = PAGE.read_text().partition(HEADER)[0] + HEADER
    for name, versions in sorted(supported_versions(runner).items()):
        listed = ", ".join(map(str, versions)) or "not supported"
        score = f"{passes[name]} of {tests[name]}" if name in tests else ""
        page += f"| `{name}` | {listed} | {score} |\n"
    return page

"""generate.py NAME SIZE: writes a model that is too long to keep, or that has no text form."""

import struct
import sys

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>\n'
FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]>\n'


def main_graph(nodes: str) -> str:
    return f"{HEADER}g (bool c, int64 n, float[3] x) => (y) {{ {nodes} }}\n"


def backwards(size: int) -> bytes:
    """A chain of nodes, last first."""
    nodes = ["v0 = Identity(x)", *(f"v{i + 1} = Add(v{i}, x)" for i in range(size))]
    return main_graph(f"y = Identity(v{size})\n" + "\n".join(reversed(nodes))).encode()


def nested_ifs(size: int) -> bytes:
    nodes = "y = Neg(x)"
    for _ in range(size):
        nodes = (
            f"y = If<then_branch = t () => (y) {{ {nodes} }}, else_branch = e () => (x) {{}}>(c)"
        )
    return main_graph(nodes).encode()


def growing_loops(size: int) -> bytes:
    """Each loop needs two attempts at its types, for every attempt of the loop around it."""
    nodes = "y = Identity(x)"
    for _ in range(size):
        body = f"b (i, go, a) => (go, longer) {{ {nodes} longer = Concat<axis = 0>(a, y) }}"
        nodes = f"y = Loop<body = {body}>(n, c, x)"
    return main_graph(nodes).encode()


def doubling_functions(size: int) -> bytes:
    text = main_graph(f"y = local.f{size}(x)") + FUNCTION + "f0 (x) => (y) { y = Neg(x) }\n"
    for i in range(size):
        text += f"{FUNCTION}f{i + 1} (x) => (y) {{ t = local.f{i}(x) y = local.f{i}(t) }}\n"
    return text.encode()


def field(number: int, value: int | bytes) -> bytes:
    """A protobuf field, whose value or length is below 128."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value


def sparse(last_index: int) -> bytes:
    """Its output is a sparse initializer of shape [2, 3], with two values."""
    values = field(1, 2) + field(2, 1) + field(8, b"y") + field(9, struct.pack("<2f", 5, 7))
    indices = field(1, 2) + field(2, 7) + field(9, struct.pack("<2q", 1, last_index))
    tensor = field(1, values) + field(2, indices) + field(3, 2) + field(3, 3)
    graph = field(15, tensor) + field(12, field(1, b"y"))
    return field(1, 10) + field(7, graph) + field(8, field(2, 21))


def floats(size: int) -> bytes:
    """One byte, and then the floats from 0."""
    return b"!" + struct.pack(f"<{size}f", *range(size))


MAKERS = [backwards, nested_ifs, growing_loops, doubling_functions, sparse, floats]
sys.stdout.buffer.write({each.__name__: each for each in MAKERS}[sys.argv[1]](int(sys.argv[2])))

"""random_control.py FIRST_SEED COUNT: checks weft on random nests of If, Loop and sequences.

Each model is written together with a Python function that does the same. Ranks and extents change
freely, so branches and passes often disagree on them.
"""

import ast
import itertools
import math
import random
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    items: tuple[int, ...]


def scalar(value: int) -> Tensor:
    return Tensor((), (value,))


def flat(*tensors: Tensor) -> Tensor:
    items = tuple(item for tensor in tensors for item in tensor.items)
    return Tensor((len(items),), items)


Values = dict[str, Tensor]
Step = Callable[[Values], None]

# ONNX nodes that give {y} from {a} and {b}, by way of {t} and {u}; and the same in Python.
OPS: list[tuple[str, Callable[[Tensor, Tensor], Tensor]]] = [
    ("{y} = Neg({a})", lambda a, _: Tensor(a.shape, tuple(-item for item in a.items))),
    ("{y} = Unsqueeze({a}, first)", lambda a, _: Tensor((1, *a.shape), a.items)),
    ("{y} = Reshape({a}, all)", lambda a, _: flat(a)),
    ("{y} = ReduceSum<keepdims = 0>({a})", lambda a, _: scalar(sum(a.items))),
    ("{y} = Shape({a})", lambda a, _: Tensor((len(a.shape),), a.shape)),
    ("{t} = Shape({a}) {y} = Size({t})", lambda a, _: scalar(len(a.shape))),
    (
        "{t} = ReduceSum<keepdims = 0>({b}) {y} = Add({a}, {t})",
        lambda a, b: Tensor(a.shape, tuple(item + sum(b.items) for item in a.items)),
    ),
    ("{t} = Reshape({a}, all) {u} = Reshape({b}, all) {y} = Concat<axis = 0>({t}, {u})", flat),
    (
        "{t} = Reshape({a}, all) {u} = SplitToSequence({t}) {y} = SequenceLength({u})",
        lambda a, _: scalar(len(a.items)),
    ),
]


def run_all(steps: list[Step], values: Values) -> None:
    for step in steps:
        step(values)


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.names = (f"v{i}" for i in itertools.count())

    def block(self, visible: list[str], depth: int) -> tuple[str, list[Step], list[str]]:
        """Gives the text, the steps, and the names that are then visible."""
        text, steps, visible = "", [], list(visible)
        for _ in range(self.random.randint(0, 3) if depth else 6):
            kinds = [self.op, self.op, self.branch, self.loop] if depth < 2 else [self.op]
            more, step, names = self.random.choice(kinds)(visible, depth + 1)
            text += more + "\n"
            steps.append(step)
            visible += names
        return text, steps, visible

    def pick(self, visible: list[str]) -> str:
        return self.random.choice(visible[-3:] if self.random.random() < 0.7 else visible)

    def is_even(self, name: str) -> tuple[str, str]:
        total, rest, flag = itertools.islice(self.names, 3)
        text = f"{total} = ReduceSum<keepdims = 0>({name}) {rest} = Mod({total}, two) "
        return f"{text}{flag} = Equal({rest}, zero)\n", flag

    def op(self, visible: list[str], _depth: int) -> tuple[str, Step, list[str]]:
        form, compute = self.random.choice(OPS)
        a, b = self.pick(visible), self.pick(visible)
        t, u, y = itertools.islice(self.names, 3)
        return (
            form.format(a=a, b=b, t=t, u=u, y=y),
            lambda values: values.update({y: compute(values[a], values[b])}),
            [y],
        )

    def branch(self, visible: list[str], depth: int) -> tuple[str, Step, list[str]]:
        tested = self.pick(visible)
        text, flag = self.is_even(tested)
        results = list(itertools.islice(self.names, 2))
        graphs, sides = [], []
        for name in ("then_branch", "else_branch"):
            body, steps, inner = self.block(visible, depth)
            outputs = [self.pick(inner) for _ in results]
            graphs.append(f"{name} = g () => ({', '.join(outputs)}) {{ {body} }}")
            sides.append((steps, outputs))

        def run(values: Values) -> None:
            steps, outputs = sides[sum(values[tested].items) % 2]
            run_all(steps, values)
            values.update(zip(results, [values[name] for name in outputs], strict=True))

        return f"{text}{', '.join(results)} = If<{', '.join(graphs)}>({flag})", run, results

    def loop(self, visible: list[str], depth: int) -> tuple[str, Step, list[str]]:
        index, go, carried, row, last, rows = itertools.islice(self.names, 6)
        initial = self.pick(visible)
        body, steps, inner = self.block([*visible, index, carried], depth)
        following, tested = self.pick(inner), self.pick(inner)
        test, again = self.is_even(tested)
        may_end = self.random.random() < 0.5

        def run(values: Values) -> None:
            values[carried] = values[initial]
            sizes = []
            for number in range(values["n"].items[0]):
                values[index] = scalar(number)
                run_all(steps, values)
                sizes.append(scalar(len(values[following].items)))
                ends = may_end and sum(values[tested].items) % 2 == 1
                values[carried] = values[following]
                if ends:
                    break
            values.update({last: values[carried], rows: flat(*sizes)})

        graph = f"g ({index}, {go}, {carried}) => ({again}, {following}, {row})"
        graph += f" {{ {body} {test} {row} = Size({following}) }}"
        condition = "yes" if may_end else '""'
        return (
            f"{last}, {rows} = Loop<body = {graph}>(n, {condition}, {initial})",
            run,
            [rows, last],
        )


def read_npy(path: Path) -> Tensor:
    header, _, data = path.read_bytes()[10:].partition(b"\n")
    shape = ast.literal_eval(header.decode())["shape"]
    return Tensor(shape, tuple(memoryview(data).cast("q")) if math.prod(shape) else ())


def check(seed: int) -> bool:
    """Whether weft took the model, which a carried rank that grows without end prevents."""
    body, steps, visible = Writer(seed).block(["n", "x"], 0)
    outputs = visible[-3:]
    constants = "int64[1] first = {0}, int64[1] all = {-1}, int64 zero = {0}, int64 two = {2}"
    Path("m.onnxtxt").write_text(
        '<ir_version: 10, opset_import: ["" : 21]>\n'
        f"g (int64 n, int64[k] x) => ({', '.join(outputs)}) <{constants}, bool yes = {{1}}>"
        f" {{\n{body}}}\n"
    )
    compiled = subprocess.run(
        ["weft", "compile", "m.onnxtxt", "-o", "m.weft"],
        capture_output=True,
        text=True,
        check=False,
    )
    if re.search("a carried value takes more than", compiled.stderr):
        return False
    assert compiled.returncode == 0, (seed, compiled)
    for n in ("zero", "one", "three"):
        values = {"n": read_npy(Path(f"{n}.npy")), "x": read_npy(Path("sizes.npy"))}
        run_all(steps, values)
        command = ["weft", "run", "m.weft", "-i", f"n={n}.npy", "-i", "x=sizes.npy"]
        subprocess.run([*command, "--output-dir", "out"], stdout=subprocess.DEVNULL, check=True)
        for name in outputs:
            assert read_npy(Path(f"out/{name}.npy")) == values[name], (seed, n, name, values[name])
    return True


first, count = map(int, sys.argv[1:])
taken = sum(check(seed) for seed in range(first, first + count))
assert taken >= count * 0.8, taken

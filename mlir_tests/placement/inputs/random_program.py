"""Prints a seeded random program: random_program.py SEED plain|placed.

Both forms compute the same small integers, exactly. The second also says where values live.
"""

import random
import sys

DEVICES = ["cpu", "cuda", "cuda:1", "cuda:?"]


class Writer:
    def __init__(self, seed: int, placed: bool) -> None:
        self.random = random.Random(seed)
        self.placed = placed
        self.count = 0
        self.functions = 0

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def define(self, text: str) -> str:
        name = self.name()
        print(f"{name} = {text}")
        return name

    def annotate(self, value: str) -> str:
        first, second = self.random.choices(DEVICES, k=2)
        ends = f'src_virtual_device = "{first}", dst_virtual_device = "{second}"'
        forms = [
            f'on_device {value} {{virtual_device = "{first}"}}',
            f"device_copy {value} {{{ends}}}",
        ]
        form = self.random.choice(forms)
        if self.random.random() < 0.7 or not self.placed:
            return value
        return self.define(f"weft_tensor.{form} : !m")

    def block(self, visible: list[str], size: int, depth: int) -> str:
        """Writes `size` ops, and returns the last value."""
        values = list(visible)
        for _ in range(size):
            a, b = self.random.choice(values[-3:]), self.random.choice(values)
            kinds = ["matmul", "matmul", "add", "sub", "neg", "identity", "rem"]
            kinds += ["if", "for"] * (depth < 2) + ["call"] * (self.functions > 0)
            kind = self.random.choice(kinds)
            if kind == "if":
                value = self.define(f"scf.if {self.random.choice(['%yes', '%no'])} -> !m {{")
                print(f"scf.yield {self.block(values, 2, depth + 1)} : !m }} else {{")
                print(f"scf.yield {b} : !m }}")
            elif kind == "for":
                counter, carried = self.name(), self.name()
                passes = f"{counter} = %zero to %two step %one"
                value = self.define(f"scf.for {passes} iter_args({carried} = {a}) -> !m {{")
                print(f"scf.yield {self.block([*values, carried], 3, depth + 1)} : !m }}")
            elif kind == "call":
                callee = self.random.randrange(self.functions)
                value = self.define(f"func.call @f{callee}({a}) : (!m) -> !m")
            else:
                rest = {"matmul": ", %turn", "add": f", {b}", "sub": f", {b}"}.get(kind, "")
                rest = ", %limit {fmod = true}" if kind == "rem" else rest
                value = self.define(f"weft_tensor.{kind} {a}{rest} : !m")
            values.append(self.annotate(value))
        return values[-1]

    def function(self, heading: str, size: int, start: str = "") -> None:
        print(f"func.func {heading} -> !m {{ {start}")
        print("%turn = weft_tensor.constant dense<[[0.0, 1.0], [-1.0, 0.0]]> : !m")
        print("%limit = weft_tensor.constant dense<7.0> : !m")
        print("%yes = arith.constant true %no = arith.constant false")
        for number, name in enumerate(["zero", "one", "two"]):
            print(f"%{name} = arith.constant {number} : index")
        last = self.block(["%x"], size, 0)
        print(f"return {self.define(f'weft_tensor.add {last}, %x : !m')} : !m }}")
        self.functions += 1


writer = Writer(int(sys.argv[1]), sys.argv[2] == "placed")
print("!m = tensor<2x2xf32>")
for index in range(2):
    writer.function(f"private @f{index}(%x: !m)", 3)
writer.function("@main()", 20, "%x = weft_tensor.constant dense<[[1.0, 2.0], [3.0, 5.0]]> : !m")

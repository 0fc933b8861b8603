"""run_case.py FOLDER: runs a model in the layout of ONNX's backend tests, on both targets."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

ECHO = Path(__file__).with_name("echo.mlir")


def weft(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = ["weft", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def check(case: Path, target: str, scratch: Path) -> None:
    model = case / "model.onnx"
    data = case / "test_data_set_0"
    functions = json.loads(weft("inspect", model, "--json").stdout)["functions"]
    main = next(each for each in functions if each["name"] == "main")
    names = [label["name"] for label in main["labels"]]
    inputs, outputs = names[: len(main["arguments"])], names[len(main["arguments"]) :]
    flags = [f"--input={name}={data}/input_{i}.pb" for i, name in enumerate(inputs)]
    run = weft("run", model, "--target", target, "--output-dir", scratch / "found", *flags)
    if (case / "expect_error.txt").exists():
        assert run.returncode == 1 and "error: " in run.stderr, run
        return
    assert run.returncode == 0, run.stderr
    assert len(outputs) == len(list(data.glob("output_*.pb")))
    for i, name in enumerate(outputs):
        expected = weft("run", ECHO, "--input", data / f"output_{i}.pb", "--output-dir", scratch)
        found = (scratch / "found" / f"{name}.npy").read_bytes()
        assert found == (scratch / "result0.npy").read_bytes(), (name, run.stdout, expected.stdout)


for each in ("cpu", "ref"):
    with tempfile.TemporaryDirectory() as folder:
        check(Path(sys.argv[1]), each, Path(folder))

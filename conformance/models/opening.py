"""Times a model's first answer: from a new weft process, and from a new ONNX Runtime session."""

import statistics
import timeit
from pathlib import Path

import numpy as np
import onnxruntime
from models import Model
from runtimes import call, run_peer
from scenarios import Tensors

ROUNDS = 7


def first_inputs(model: Model, path: Path) -> Tensors:
    calls = []

    def note(inputs: Tensors) -> Tensors:
        calls.append(inputs)
        return run_peer(onnxruntime.InferenceSession(path), inputs)

    next(model.scenario(note))
    return calls[0]


def time_opening(model: Model, path: Path, weft: Path, compiled: Path) -> str:
    inputs = first_inputs(model, path)
    archive = compiled.with_suffix(".npz")
    np.savez(archive, **inputs)
    sessions = []  # So that closing one is not timed.

    def open_peer() -> None:
        sessions.append(onnxruntime.InferenceSession(path))
        sessions[0].run(None, inputs)

    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(timeit.timeit(lambda: call(weft, "run", compiled, "-i", archive), number=1))
        theirs.append(timeit.timeit(open_peer, number=1))
        sessions.clear()
    our_ms, their_ms = (1e3 * statistics.median(seconds) for seconds in (ours, theirs))
    return f"weft {our_ms:4.0f} ms, ONNX Runtime {their_ms:4.0f} ms: {their_ms / our_ms:.1f}x"

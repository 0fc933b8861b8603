"""gpu_eager.py LAUNCHES ELEMENTS ROUNDS: PyTorch's side of the chain in gpu_chain.cc.

Prints the median time in seconds, or else why it could not run.
"""

import importlib
import statistics
import sys
import time


def median_seconds(launches: int, elements: int, rounds: int) -> float:
    torch = importlib.import_module("torch")
    if not torch.cuda.is_available():
        raise ImportError("PyTorch finds no GPU")
    x = torch.empty(elements, dtype=torch.int32, device="cuda")
    host = torch.empty(elements, dtype=torch.int32, pin_memory=True)
    times = []
    with torch.inference_mode():
        for _ in range(rounds + 2):
            start = time.perf_counter()
            x.zero_()
            for _ in range(launches):
                x.add_(3)
            host.copy_(x)
            times.append(time.perf_counter() - start)
            if host.tolist() != [3 * launches] * elements:
                sys.exit("PyTorch gives the wrong answer")
    return statistics.median(times[2:])


try:
    print(median_seconds(*map(int, sys.argv[1:])))
except ImportError as error:
    print(error)

"""Runs TFRT's lit files as its own build does, and says why weft leaves some of them out."""

from pathlib import Path
from typing import Any

import lit.Test
import lit.TestRunner
from lit.formats.base import FileBasedTest

# A file is left out if it has one of these in its name or text.
OUT_OF_SCOPE = {
    "scheduling.mlir": "weft chooses the thread of each op",
    "corert.": "weft has no corert dialect",
    "coo.": "weft has no coo dialect",
    "RUN: od ": "checks the bytes of a BEF file",
    "Missing AttributeTypes": "checks the sections of a BEF file",
    "tfrt.compiled": "weft does not embed modules for another compiler",
    "-canonicalize": "tfrt_opt runs no passes",
    "bef_executor_debug_tracing": "checks TFRT's tracing output",
    "-tfrt-print-stream": "checks TFRT's stream ids",
    "tfrt_test.get_uniqueness": "checks TFRT's reference counts",
    '"vt.': "checks how often TFRT moves a value",
    "tfrt_test.memory_leak": "checks the inside of TFRT's allocators",
    "Attempted to allocate": "checks the inside of TFRT's allocators",
}

# Files that hold errors on purpose do not translate, and do not read the result either.
TRANSLATE = "tfrt_translate -mlir-to-bef %s -o %s.bef || true"
# The tests' folder may be read-only, and its path may have spaces.
SUBSTITUTIONS = [(r"%s\.bef", '"%t.bef"'), (r"%s\b", '"%s"')]


class TfrtTest(FileBasedTest):
    def execute(self, test: Any, lit_config: Any) -> Any:
        path = Path(test.getSourcePath())
        name_and_text = f"{path.name}\n{path.read_text(errors='replace')}"
        if "RUN:" not in name_and_text:
            return lit.Test.Result(lit.Test.UNRESOLVED, "the file has no RUN line")
        for mark, reason in OUT_OF_SCOPE.items():
            if mark in name_and_text:
                return lit.Test.Result(lit.Test.UNSUPPORTED, reason)
        return lit.TestRunner.executeShTest(
            test,
            lit_config,
            useExternalSh=False,
            extra_substitutions=SUBSTITUTIONS,
            preamble_commands=[TRANSLATE],
        )

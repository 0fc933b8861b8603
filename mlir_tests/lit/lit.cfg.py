"""Configures lit for weft's programs. run_lit.sh passes the parameters."""

import os
import site
from pathlib import Path
from typing import Any

from lit.formats.shtest import ShTest

# lit defines these before it runs this file.
config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]

site.addsitedir(str(Path(__file__).parent))
from tfrt_format import TfrtTest  # noqa: E402

parameters = lit_config.params
config.name = parameters["suite"]
config.suffixes = [".mlir", ".test"]
config.excludes = ["inputs"]
config.test_source_root = parameters["tests"]
config.test_exec_root = parameters["scratch"]
config.test_format = TfrtTest() if config.name == "tfrt" else ShTest(execute_external=True)
for name in os.environ.keys() & {"PATH", "TEST_SRCDIR", "TEST_TMPDIR"}:
    config.environment[name] = os.environ[name]
config.substitutions.append(("%{root}", parameters["root"]))
if "WEFT_SANITIZER" in os.environ:
    config.available_features.add("sanitizer")

#!/usr/bin/env bash
# run_lit.sh DIR [LIT_FLAGS]: runs the lit tests under DIR with weft's programs on the PATH.
# Under `bazel test` they are weft's own tests; otherwise they are TFRT's.
set -euo pipefail

runfiles=${TEST_SRCDIR:-$0.runfiles}
scratch=$(mktemp -d -p "${TEST_TMPDIR:-${TMPDIR:-/tmp}}")
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/bin"
ln -s "$runfiles/weft/tools/bef_executor" "$scratch/bin/bef_executor_lite"
ln -s "$runfiles/weft/mlir_tests/lit/exits.sh" "$scratch/bin/exits"
ln -s "$runfiles/weft/cpp_tests/gpu/fake/with_fakes" "$scratch/bin/with_fakes"
PATH=$scratch/bin:$runfiles/weft/tools:$runfiles/tools/libexec/llvm:$runfiles/tools/bin:$PATH

if [[ -v XML_OUTPUT_FILE ]]; then
  flags=(--param=suite=weft --xunit-xml-output="$XML_OUTPUT_FILE")
else
  flags=(--param=suite=tfrt --show-unsupported)
fi
PYTHONDONTWRITEBYTECODE=1 lit --verbose "$runfiles/weft/mlir_tests/lit" "${flags[@]}" \
  --param=tests="$(realpath "$1")" --param=scratch="$scratch/output" --param=root="$runfiles/weft" \
  "${@:2}"

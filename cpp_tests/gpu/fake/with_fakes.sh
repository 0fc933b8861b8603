#!/usr/bin/env bash
# with_fakes COMMAND...: runs the command on the fake CUDA libraries, with a cache of its own.
set -euo pipefail

runfiles=${TEST_SRCDIR:-$(realpath -s "$0").runfiles}
scratch=$(mktemp -d -p "${TEST_TMPDIR:-${TMPDIR:-/tmp}}")
trap 'rm -rf "$scratch"' EXIT

LD_LIBRARY_PATH=$runfiles/weft/cpp_tests/gpu/fake XDG_CACHE_HOME=$scratch "$@"

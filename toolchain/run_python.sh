#!/bin/sh
# Runs a test's script with the toolchain's Python.
exec "$TEST_SRCDIR/tools/bin/python" -B "$@"

"""Tests that need a GPU. Under Bazel they get the fakes of cpp_tests/gpu/fake."""

load("//toolchain:defs.bzl", "weft_test")

def weft_gpu_test(name, deps = [], data = [], env = {}, **kwargs):
    """A weft_test with fake/support.h. It links no fake, so the binary also runs on a real GPU."""
    weft_test(
        name = name,
        data = data + ["//cpp_tests/gpu/fake:libraries"],
        env = {"LD_LIBRARY_PATH": "cpp_tests/gpu/fake"} | env,
        deps = deps + ["//cpp_tests/gpu/fake:support"],
        **kwargs
    )

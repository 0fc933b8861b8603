"""Builds a plugin with the toolchain's nvcc."""

_FLAGS = [
    "-x cu -std=c++20 -O2 -shared -Iinclude",
    "-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra,-Werror --Werror=all-warnings",
    # The last PTX is for newer GPUs.
    "-gencode=arch=compute_80,code=sm_80 '-gencode=arch=compute_90,code=[sm_90,compute_90]'",
]

def nvcc_plugin(name, src, hdrs = [], **kwargs):
    """The shared library NAME, with CUDA's runtime linked in. Any warning fails the build."""
    native.genrule(
        name = "build_" + name,
        srcs = [src, "//include:files"] + hdrs,
        outs = [name],
        tools = ["@cuda//:bin/nvcc", "@tools//:bin/g++"],
        # Both compilers find their other parts beside their real paths.
        cmd = " ".join([
            "\"$$(realpath $(location @cuda//:bin/nvcc))\"",
            "-ccbin \"$$(realpath $(location @tools//:bin/g++))\"",
            "$(location %s) -o $@" % src,
        ] + _FLAGS),
        **kwargs
    )

"""C++ rules with the project's warnings, visibility and include paths."""

WEFT_VERSION = "0.1.0"

_WARNINGS = ["-Wall", "-Wextra", "-Wno-missing-field-initializers"]

# Source is held to -Werror and exports only what WEFT_EXPORT marks.
_SOURCE_COPTS = _WARNINGS + ["-Werror", "-fvisibility=hidden", "-fvisibility-inlines-hidden"]

def weft_library(name, copts = [], tags = [], **kwargs):
    """A cc_library whose headers are included as "weft/PACKAGE/NAME.h"."""
    native.cc_library(
        name = name,
        copts = _SOURCE_COPTS + copts,
        # Both installed libraries may have a copy of a library that has no state.
        tags = tags + ["LINKABLE_MORE_THAN_ONCE"],
        include_prefix = "weft/" + native.package_name(),
        strip_include_prefix = "/" + native.package_name(),
        **kwargs
    )

def weft_binary(name, copts = [], **kwargs):
    """A cc_binary of the product, its examples or its benchmarks."""
    native.cc_binary(name = name, copts = _SOURCE_COPTS + copts, **kwargs)

def weft_test(name, deps = [], copts = [], size = "small", **kwargs):
    """A GoogleTest binary built from NAME.cc. Tests skip optimisation, which halves their build."""
    native.cc_test(
        name = name,
        srcs = kwargs.pop("srcs", [name + ".cc"]),
        size = size,
        copts = _WARNINGS + ["-O0", "-U_FORTIFY_SOURCE"] + copts,
        deps = deps + ["@googletest//:gtest_main"],
        **kwargs
    )

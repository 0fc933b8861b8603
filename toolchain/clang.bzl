"""An aspect that shows each C++ file to clang's tools, with the flags of its real build.

Output groups:
  clang_tidy        runs clang-tidy. Bazel's cache then repeats it only where an input changed.
  compile_commands  a piece of compile_commands.json.
  headers           the headers that those commands read, some of which are generated.
"""

_CLANG_FLAGS = [
    "-std=c++20",
    "-DNDEBUG",
    "--gcc-install-dir=external/tools/lib/gcc/x86_64-conda-linux-gnu/14.3.0",
    "--sysroot=external/tools/x86_64-conda-linux-gnu/sysroot",
    "-Wno-unknown-warning-option",
]

def _flags(context, rule):
    flags = list(_CLANG_FLAGS)
    flags += [flag for flag in getattr(rule.attr, "copts", []) if "$" not in flag]
    flags += ["-D" + name for name in context.defines.to_list()]
    flags += ["-iquote" + path for path in context.quote_includes.to_list()]
    flags += ["-I" + path for path in context.includes.to_list()]

    # Bazel lists include/ as a system folder, where clang would report nothing.
    return flags + [
        ("-I" if path == "include" else "-isystem") + path
        for path in context.system_includes.to_list()
    ]

def _exemptions(package):
    # The fakes define functions that NVIDIA's headers declare, with names in another style.
    is_fake = package.startswith("cpp_tests/gpu/fake")
    return ["--checks=-readability-inconsistent-declaration-parameter-name"] if is_fake else []

def _run_clang_tidy(ctx, source, flags, headers):
    passed = ctx.actions.declare_file("%s.tidy/%s.passed" % (ctx.label.name, source.short_path))
    ctx.actions.run_shell(
        command = 'report=$("${@:2}" 2>&1) && touch "$1" || { echo "$report"; exit 1; }',
        arguments = [
            passed.path,
            ctx.file._clang_tidy.path,
            "--quiet",
            "--config-file=" + ctx.file._config.path,
            source.path,
        ] + _exemptions(ctx.label.package) + ["--"] + flags + ["-Wno-error"],
        inputs = depset([source, ctx.file._clang_tidy, ctx.file._config], transitive = [headers]),
        outputs = [passed],
        mnemonic = "ClangTidy",
        progress_message = "Checking %s with clang-tidy" % source.short_path,
        execution_requirements = {"no-sandbox": ""},
    )
    return passed

def _clang_impl(target, ctx):
    if CcInfo not in target or ctx.label.workspace_name:
        return []
    hidden_deps = getattr(ctx.rule.attr, "implementation_deps", [])
    own = target[CcInfo].compilation_context
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [own] + [dep[CcInfo].compilation_context for dep in hidden_deps],
    )
    sources = [
        source
        for source in getattr(ctx.rule.files, "srcs", [])
        if source.is_source and source.extension == "cc"
    ]
    flags = _flags(context, ctx.rule) + ["-D" + name for name in own.local_defines.to_list()]

    commands = ctx.actions.declare_file(ctx.label.name + ".compile_commands.json")
    ctx.actions.write(commands, json.encode([
        {"arguments": ["clang++"] + flags + ["-c", source.path], "file": source.path}
        for source in sources
    ]))
    return [OutputGroupInfo(
        clang_tidy = [_run_clang_tidy(ctx, source, flags, context.headers) for source in sources],
        compile_commands = [commands],
        headers = context.headers,
    )]

clang = aspect(
    implementation = _clang_impl,
    attrs = {
        "_clang_tidy": attr.label(default = "@tools//:bin/clang-tidy", allow_single_file = True),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
)

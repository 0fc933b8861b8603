"""Writes compile_commands.json in the project's root. Run it as ./dev compile-commands."""

import json
import subprocess
import tempfile
from pathlib import Path

from build_events import local_path, read_events

ROOT = Path(__file__).resolve().parent.parent


def bazel(*arguments: str) -> str:
    command = [str(ROOT / "dev"), "bazel", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_pieces() -> list[Path]:
    with tempfile.NamedTemporaryFile() as log:
        bazel("build", "--config=compile-commands", f"--build_event_json_file={log.name}", "//...")
        return [
            local_path(file)
            for files in read_events(Path(log.name), "namedSetOfFiles")
            for file in files.get("files", [])
            if file["name"].endswith(".compile_commands.json")
        ]


def relocate(argument: str, output_base: str) -> str:
    """Rewrites Bazel's paths to libraries, whose links in its execution root come and go."""
    option, found, rest = argument.partition("external/")
    return f"{option}{output_base}/external/{rest}" if found and "/" not in option else argument


def main() -> None:
    output_base = bazel("info", "output_base").strip()
    commands = [
        {
            "directory": str(ROOT),
            "file": command["file"],
            "arguments": [relocate(argument, output_base) for argument in command["arguments"]],
        }
        for piece in sorted(build_pieces())
        for command in json.loads(piece.read_text())
    ]
    output = ROOT / "compile_commands.json"
    output.write_text(json.dumps(commands, indent=1) + "\n")
    print(f"Wrote {len(commands)} commands to {output}")


if __name__ == "__main__":
    main()

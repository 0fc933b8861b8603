"""Fetches models that are published as ONNX files."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from huggingface_hub import hf_hub_download


def from_hub(repository: str, name: str, path: Path) -> None:
    path.symlink_to(Path(hf_hub_download(repository, name)).resolve())


def from_package(requirement: str, member: str, path: Path) -> None:
    """Takes a file out of a wheel, so that the package's dependencies need not be installed."""
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--only-binary", ":all:", "-d", folder, requirement], check=True)
        with zipfile.ZipFile(next(Path(folder).iterdir())) as wheel:
            path.write_bytes(wheel.read(member))

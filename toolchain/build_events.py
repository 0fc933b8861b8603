"""Reads the file that Bazel writes for --build_event_json_file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse


def read_events(log: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Yields the payload of each event of one kind, such as "testResult"."""
    for line in log.read_text().splitlines():
        event = json.loads(line)
        if kind in event:
            yield event[kind]


def local_path(file: dict[str, Any]) -> Path:
    """Returns where a file that an event names is on disk."""
    return Path(unquote(urlparse(file["uri"]).path))

"""Prints the spans and arrows of a Chrome trace, sorted, for FileCheck."""

import json
import sys
from typing import Any

events = json.load(sys.stdin)["traceEvents"]
spans = [event for event in events if event["ph"] == "X"]
named_threads = {event["tid"] for event in events if event["name"] == "thread_name"}
assert named_threads == {span["tid"] for span in spans}


def describe(span: dict[str, Any]) -> str:
    return f"{span['cat']} {span['name']} at {span['args']['location'].rpartition('/')[2]}"


def span_under(end: dict[str, Any]) -> str:
    (span,) = (span for span in spans if (span["tid"], span["ts"]) == (end["tid"], end["ts"]))
    return describe(span)


starts = {event["id"]: event for event in events if event["ph"] == "s"}
arrows = [
    f"arrow from {span_under(starts[event['id']])} to {span_under(event)}"
    for event in events
    if event["ph"] == "f"
]
print("\n".join(sorted(map(describe, spans)) + sorted(arrows)))

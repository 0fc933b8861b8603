"""Prints the GPU spans of a Chrome trace with the names of their tracks, for FileCheck."""

import json
import sys

events = json.load(sys.stdin)["traceEvents"]
names = {(e["name"], e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
for span in sorted((e for e in events if e.get("cat") == "gpu"), key=lambda e: e["tid"]):
    device = names["process_name", span["pid"], 1]
    stream = names["thread_name", span["pid"], span["tid"]]
    place = span["args"]["location"].rpartition("/")[2]
    length = "2 ms or more" if span["dur"] >= 2000 else "less than 2 ms"
    print(f"{device}, {stream}: {span['name']} at {place} for {length}")

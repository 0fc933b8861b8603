"""Prints the totals of a run of .ci/run, and exits with 1 if anything failed.

The folder holds, for each step: NAME.status, its exit status; and if it ran tests, NAME.events from
Bazel or NAME.xml in JUnit's format. A step that failed without a failing test counts as one.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from build_events import local_path, read_events


def junit_reports(status_file: Path) -> list[Path]:
    events = status_file.with_suffix(".events")
    if not events.exists():
        return list(status_file.parent.glob(f"{status_file.stem}.xml"))
    return [
        local_path(file)
        for result in read_events(events, "testResult")
        for file in result.get("testActionOutput", [])
        if file["name"] == "test.xml"
    ]


def outcome(case: ElementTree.Element) -> str:
    details = {child.tag for child in case}
    if details & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in details or case.get("status") == "notrun" else "passed"


def count_step(status_file: Path) -> Counter[str]:
    counts = Counter(
        outcome(case)
        for report in junit_reports(status_file)
        for case in ElementTree.parse(report).iter("testcase")
    )
    if int(status_file.read_text()) != 0:
        print(f"Step '{status_file.stem}' failed.")
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main() -> int:
    totals = sum(map(count_step, sorted(Path(sys.argv[1]).glob("*.status"))), Counter[str]())
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")
    return 1 if totals["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())

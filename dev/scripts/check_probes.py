"""Reads the JSON of the rig's probe.py on standard input, and fails unless hame got each probe right."""

import json
import sys

RIGHT: dict[str, dict[str, str]] = {
    "kill_and_resume": {"exit": "0", "finished step kept": "yes", "killed call kept": "yes"},
    "rate_limit": {"exit": "0"},
    "cut_stream": {"exit": "0", "half call ran": "no", "retry is the same": "yes"},
    "flood": {"exit": "0", "end kept": "yes"},
    "background_child": {"exit": "0", "child left after exit": "no"},
    "endless_failure": {"exit": "3", "stopped itself": "yes"},
}

seen = json.load(sys.stdin)
wrong = [
    f"{probe}: {seen[probe]['hame']}"
    for probe, right in RIGHT.items()
    if not (right | {"violations": "none"}).items() <= seen[probe]["hame"].items()
]
print("\n".join(wrong) or f"All {len(RIGHT)} probes are right.")
sys.exit(bool(wrong))

"""Reads `auditwheel show --json`: the wheel keeps to its tag, but for NVIDIA's two libraries."""

import json
import sys

report = json.load(sys.stdin)
tag = report["sym_tag"]
assert tag.startswith("manylinux") and tag in report["wheel"], tag
assert not report["unsupported_isa"]
if report["overall_tag"] != tag:
    outside = report["policy_upgrades"][tag]["libs_to_eliminate"]
    assert {name.partition(".")[0] for name in outside} == {"libcudart", "libnvrtc"}, outside
print(f"auditwheel: {tag}")

"""Runs the `; RUN:` lines of one file in tests/check."""

import re
import shlex
import sys
from pathlib import Path

from harness.tools import TESSERA, run, scratch_directory


def main(test: Path) -> None:
    places = {"tessera": TESSERA, "s": test, "S": test.parent, "t": scratch_directory(test) / "file"}
    lines = re.findall(r"^; RUN: *(.*)$", test.read_text(errors="replace"), re.MULTILINE)
    if not lines:
        raise AssertionError(f"{test} has no RUN line")
    for line in "\n".join(lines).replace("\\\n", " ").splitlines():
        command = re.sub(r"%(tessera|s|S|t)\b", lambda match: shlex.quote(str(places[match[1]])), line)
        run("bash", "-o", "pipefail", "-ec", command)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]).resolve())
    except AssertionError as failure:
        sys.exit(str(failure))

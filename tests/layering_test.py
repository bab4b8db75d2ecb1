"""Each folder of src/ includes only the folders that src/CMakeLists.txt lets it link with."""

import re
import unittest

from harness.tools import ROOT

SOURCE = ROOT / "src"


def allowed_layers() -> dict[str, set[str]]:
    """A layer can name only those before it, so there are no cycles."""
    allowed: dict[str, set[str]] = {}
    for arguments in re.findall(r"^ *tessera_layer\((.*?)\)", (SOURCE / "CMakeLists.txt").read_text(), re.M | re.S):
        pattern, *libraries = arguments.split()
        used = [allowed[name.removeprefix("tessera_").replace("_", "/")] for name in libraries if "tessera_" in name]
        for path in SOURCE.glob(pattern.replace("${target}", "*")):
            folder = str(path.relative_to(SOURCE))
            allowed[folder] = {folder}.union(*used)
    for mode in SOURCE.glob("targets/*/*/mode.h"):
        folder, around = (str(each.relative_to(SOURCE)) for each in mode.parents[:2])
        allowed[folder] = allowed[around] | {folder, f"targets/{mode.parent.name}"}
    allowed["driver"] |= allowed["select"]  # through the targets that it links with
    return allowed


class LayeringTest(unittest.TestCase):
    def test_includes_follow_the_layers(self) -> None:
        allowed = allowed_layers()
        faults = [f"{path.relative_to(ROOT)} includes from {folder}"
                  for path in [*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cpp")]
                  for folder in re.findall(r'^#include "(.*)/', path.read_text(), re.M)
                  if folder not in allowed[str(path.parent.relative_to(SOURCE))]]
        self.assertEqual(faults, [])

"""Each folder of src/ includes only the folders that src/CMakeLists.txt lets it link with."""

import re
import unittest
from pathlib import Path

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
    return allowed


def layer_of(folder: str) -> str:
    return folder if folder.startswith("targets/") else folder.partition("/")[0]


def includes() -> list[tuple[Path, str]]:
    """Each file, with each folder that it includes from."""
    return [(path.relative_to(SOURCE), folder) for path in [*SOURCE.rglob("*.h"), *SOURCE.rglob("*.cpp")]
            for folder in re.findall(r'^#include "(.*)/', path.read_text(), re.M)]


class LayeringTest(unittest.TestCase):
    def test_includes_follow_the_layers(self) -> None:
        allowed = allowed_layers()
        faults = [f"{path} includes from {folder}" for path, folder in includes()
                  if layer_of(folder) not in allowed[layer_of(str(path.parent))]]
        self.assertEqual(faults, [])

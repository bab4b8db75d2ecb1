"""Runs the compiler, and reads what it has recorded."""

import dataclasses
import hashlib
import json
import subprocess
from pathlib import Path
from typing import Sequence

from .record import Function, Unknown, read_function, read_module
from .targets import target_class

OPTIMISING = ("optimize", "optimize=true", "optimize=1")


class CompilerError(Exception):
    """The compiler has already said what is wrong."""


def recorded(command: Sequence[str], folder: Path) -> tuple[str, dict[int, str]]:
    """The line of the module, and that of each function by its symbol."""
    record = folder / "record"
    record.unlink(missing_ok=True)
    status = subprocess.run([command[0], "-o", folder / "output", *command[1:], f"-record={record}"],
                            stdin=subprocess.DEVNULL).returncode
    if status != 0 or not record.exists():
        raise CompilerError(status)
    head, *lines = record.read_text().splitlines()
    return head, dict(sorted((int(line[1:line.index(",")]), line) for line in lines))


class Compilation:
    """With `-optimize` there are two: the IR is from one without it."""

    def __init__(self, command: Sequence[str], folder: Path) -> None:
        plain = [each for each in command if each.lstrip("-") not in OPTIMISING or each[0] != "-"]
        self.is_optimised = len(plain) < len(command)
        source_head, self.sources = recorded(plain, folder)  # first, so that the user's output is the optimised one
        self.head, self.lines = recorded(command, folder) if self.is_optimised else (source_head, self.sources)
        self.module = read_module(self.head)
        self.pointer_bits = 8 * target_class(self.module.target, self.module.triple).word
        if self.is_optimised:  # what the optimiser has found out about a variable is not taken on trust
            before = read_module(source_head).globals
            self.module.globals[:len(before)] = [
                old._replace(neighbour_of=new.neighbour_of, distance=new.distance, align=max(old.align, new.align))
                for old, new in zip(before, self.module.globals)]
            self.head += source_head

    def name(self, symbol: int) -> str:
        return self.module.globals[symbol].name or f"unnamed.{symbol}"

    def digest(self, symbol: int) -> str:
        return hashlib.sha256(json.dumps([self.lines[symbol], self.sources.get(symbol)]).encode()).hexdigest()[:32]

    def function(self, symbol: int) -> Function:
        function = read_function(self.lines[symbol], self.pointer_bits)
        if not self.is_optimised:
            return function
        source = read_function(self.sources[symbol], self.pointer_bits) if symbol in self.sources else None
        if not source or source.signature[:4] != function.signature[:4]:
            raise Unknown("the optimiser has made it, or has changed how it is called")
        return dataclasses.replace(function, source=source.source, signature=source.signature, is_optimised=True)

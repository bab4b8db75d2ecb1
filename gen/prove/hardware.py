"""Runs each instruction on a processor, and checks every register, flag and byte against its meaning."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Protocol

from ..description import Description, Form, Operand
from ..syntax import Call, Name, walk
from ..values import Type
from .encodings import immediates
from .examples import Edge, Example, Field, Filling, encode, registers_for
from .machine import Instruction, Part, free_inputs, record_meaning, with_upper_bits
from .observed import Expectation
from .primitives import I64, Value, number, plain
from .samples import sample
from .state import Access, Run, World
from .terms import Term, constant, evaluate, extract, subterms, variable

# The value of each register, flag and state, of `memory`, and of `edge`: the one by which control left.
Snapshot = dict[str, int]
MEMORY_BYTES = 32  # the last ones of a page, after which nothing is mapped
TRIES = 50  # to find inputs for which an instruction is defined


class Processor(Protocol):
    """What the test has to know about a target."""
    register_bits: dict[str, int]  # of those that it can set and see
    memory_address: int

    def address(self, random: Random, free: list[str]) -> tuple[Field, ...]:
        """A compound operand, of registers from `free`. Its first part is a base register that counts once."""

    def states(self, random: Random, form: Form) -> Snapshot:
        """Values for the states that cannot hold just anything, and for `memory` if it is loaded into one."""

    def execute(self, texts: list[str], starts: list[tuple[int, Snapshot]], folder: Path) -> list[Snapshot]:
        """Runs the instruction with each given number from its snapshot."""


def called_by(form: Form) -> set[str]:
    return {part.name for part in walk(form.meaning) if isinstance(part, Call)}


def why_untestable(description: Description, form: Form) -> str:
    if Name("opaque") in walk(form.meaning):
        return "opaque"
    if "goto" in called_by(form) or any(operand.sort == "sym" for operand in form.operands):
        return "needs a program around it"
    world = World(description)
    Instruction(Run(world, "meaning"), form, free_inputs(world, form)).execute()
    return "has an uninterpreted part" if any(name != "memory" for name, *_ in world.functions.applications) else ""


def fill(description: Description, processor: Processor, form: Form, random: Random) -> Example:
    """A result often shares its register with an input, as the allocator would let it."""
    taken = [operand.fixed for operand in form.operands if operand.fixed]
    shareable: list[str] = []
    fillings: dict[Operand, Filling] = {}
    for operand in sorted(form.operands, key=lambda each: not each.is_input):
        if operand.sort == "reg":
            allowed = registers_for(description, operand)
            shared = [each for each in shareable if each in allowed and operand.role == "out" and random.randrange(2)]
            name = operand.fixed or random.choice(shared or [each for each in allowed if each not in taken])
            shareable = [each for each in shareable if each != name]
            shareable += [name] if operand.role == "in" and not operand.fixed else []
            fillings[operand] = name
            taken.append(name)
        elif operand.sort == "record":
            parts = processor.address(random, [each for each in processor.register_bits if each not in taken])
            fillings[operand] = parts
            taken += [part for part in parts if isinstance(part, str)]
        elif operand.sort == "imm":
            fillings[operand] = random.choice([random.choice(immediates(operand)), random.randint(*operand.limits)])
        else:
            fillings[operand] = Edge(0)
    return Example(form, tuple(fillings[operand] for operand in form.operands))


@dataclass(frozen=True)
class Memory:
    operand: Operand
    base: str
    offset: int  # within the bytes that are watched
    address: Term


class Trial:
    """One example, with its meaning in terms of the snapshot before it."""

    def __init__(self, description: Description, processor: Processor, example: Example, random: Random) -> None:
        self.processor, self.example, self.form = processor, example, example.form
        self.run = Run(world := World(description), "meaning")
        self.before = {name: variable(name, bits) for name, bits in processor.register_bits.items()}
        self.before |= {name: value.bits for name, value in world.state.items()}
        self.before["memory"] = variable("memory", MEMORY_BYTES * 8)
        self.types = {name: value.type for name, value in world.state.items()}
        self.slot = world.slot("memory", MEMORY_BYTES)
        self.memory: Memory | None = None
        self.run.waiting_writes.append(Access(self.slot, plain(Type("i", 8, MEMORY_BYTES), self.before["memory"])))
        self.run.commit()
        pairs = list(zip(self.form.operands, example.fillings))
        results = Instruction(self.run, self.form, {operand.name: self.input(operand, filling, random)
                                                    for operand, filling in pairs if operand.is_input}).execute()
        outputs = {str(filling): with_upper_bits(self.form, operand, results[operand.name])
                   for operand, filling in pairs if operand.is_result}
        outputs |= self.run.changed | {"edge": plain(I64, self.run.destination())}
        if self.memory:
            of = self.memory.operand.type
            outputs["operand in memory"] = self.run.read(self.slot + constant(self.memory.offset, 64), of)
        self.expectation = Expectation(self.run, outputs)
        self.may_change = {*outputs, *self.form.inst.words.get("clobbers", []),
                           *(str(filling) for operand, filling in pairs if operand.role == "temp")}

    def input(self, operand: Operand, filling: Filling, random: Random) -> Value:
        if isinstance(filling, str):
            self.types[filling] = operand.type
            return plain(operand.type, extract(self.before[filling], 0, operand.type.size))
        if not isinstance(filling, tuple):
            return number(filling if isinstance(filling, int) else 0)
        names = [each.name for each in self.run.world.description.declared.records[operand.record].params]
        values = [self.before[part] if isinstance(part, str) else constant(part if isinstance(part, int) else 0, 64)
                  for part in filling]
        address, _ = record_meaning(self.run, operand.record, dict(zip(names, map(Part, values, values))))
        if not operand.is_memory:
            return plain(I64, address)
        may_shift = "aligned" not in called_by(self.form)
        offset = MEMORY_BYTES - operand.type.bytes - may_shift * random.randrange(2) * operand.align
        self.memory = Memory(operand, str(filling[0]), offset, address)
        return plain(I64, self.slot + constant(offset, 64))

    def model(self, snapshot: Snapshot) -> dict[Term, int]:
        return {term: snapshot[name] for name, term in self.before.items()}

    def random_start(self, random: Random) -> Snapshot:
        start = {name: random.getrandbits(term.width) for name, term in self.before.items()}
        placed = [(name, 0, of) for name, of in self.types.items()]
        placed += [("memory", self.memory.offset * 8, self.memory.operand.type)] if self.memory else []
        states = self.processor.states(random, self.form)
        earlier: dict[Type, int] = {}
        for name, low, of in placed:  # operands are often equal, which chance alone would seldom make them
            earlier[of] = earlier[of] if of in earlier and random.randrange(6) == 0 else sample(random, of)
            start[name] = start[name] & ~((1 << of.size) - 1 << low) | states.get(name, earlier[of]) << low
        if self.memory:
            reached = evaluate(subterms(self.memory.address), self.model(start))[self.memory.address]
            start[self.memory.base] += self.processor.memory_address + self.memory.offset - reached
            start[self.memory.base] %= 1 << self.before[self.memory.base].width
        return start

    def starts(self, random: Random, count: int) -> list[Snapshot]:
        tries = (self.random_start(random) for _ in range(count * TRIES))
        defined = (start for start in tries if self.expectation.is_defined(self.model(start)))
        return [start for _, start in zip(range(count), defined)]

    def fault(self, start: Snapshot, end: Snapshot) -> str:
        if self.memory:
            low, mask = self.memory.offset * 8, (1 << self.memory.operand.type.size) - 1
            end = end | {"operand in memory": end["memory"] >> low,
                         "memory": end["memory"] & ~(mask << low) | start["memory"] & mask << low}
        changed = [name for name in self.before if name not in self.may_change and start[name] != end[name]]
        fault = f"it changes {changed[0]}" if changed else self.expectation.fault(self.model(start), end)
        mentioned = {str(part) for part in walk(self.form.meaning)} | set(map(str, self.example.fillings))
        inputs = [*(name for name in self.types if name in mentioned), *(["memory"] if self.memory else [])]
        return fault and f"{fault}, from {', '.join(f'{name} = {start[name]:#x}' for name in inputs)}"


def wrong_meanings(description: Description, processor: Processor, encoder: list[str | Path], folder: Path,
                   forms: list[Form], examples_each: int, runs_each: int) -> list[str]:
    """A complaint for each form that does not do what it means."""
    random = Random(1)
    trials = [Trial(description, processor, fill(description, processor, form, random), random) for form in forms
              for _ in range(examples_each * (4 if any(each.sort == "imm" for each in form.operands) else 1))]
    texts = [each.text for each in encode(description, encoder, [trial.example for trial in trials])]
    starts = [(index, start) for index, trial in enumerate(trials) for start in trial.starts(random, runs_each)]
    ran = {trials[index].form for index, _ in starts}
    complaints = {form: "found no inputs for which it is defined" for form in forms if form not in ran}
    for (index, start), end in zip(starts, processor.execute(texts, starts, folder), strict=True):
        if trials[index].form not in complaints and (fault := trials[index].fault(start, end)):
            complaints[trials[index].form] = f"after `{texts[index]}`, {fault}"
    return [f"{form.inst.place}: {form.name}: {complaint}" for form, complaint in complaints.items()]

"""Runs each instruction on a processor, and checks every register, flag and byte against its meaning."""

import subprocess
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Callable, Iterable

from gen.language.description import UNDESCRIBED, Description, Form, Operand
from gen.language.syntax import Call, Name, walk
from gen.language.values import Type
from gen.semantics.machine import Instruction, Part, free_inputs, record_meaning, with_upper_bits
from gen.semantics.primitives import I64, Value, number, plain
from gen.semantics.samples import sample
from gen.semantics.state import Run, World
from gen.semantics.terms import Term, constant, evaluate, extract, join, subterms, variable
from .encodings import Assembler, immediates
from .examples import Edge, Example, Field, Filling, encode, output_of, registers_for
from .observed import Expectation

# The value of each register, flag and state, of `memory`, and of `edge`: the one by which control left.
Snapshot = dict[str, int]
Place = tuple[str, int, int]  # a name in a snapshot, the lowest bit, and how many
MEMORY_BYTES = 48  # the last ones of a page, after which nothing is mapped
TRIES = 50  # to find inputs for which an instruction is defined


class Processor(ABC):
    """What the test has to know about a target. A snapshot's `memory` is one number, in the target's byte order."""
    register_bits: dict[str, int]  # of those that it can set and see; a pair is made of these
    memory_address: int

    @abstractmethod
    def record(self, random: Random, form: Form, operand: Operand, free: list[str]) -> tuple[Field, ...]:
        """A compound operand, of registers from `free`. An address starts with a base register that counts once."""

    @abstractmethod
    def execute(self, texts: list[str], starts: list[tuple[int, Snapshot]], folder: Path) -> list[Snapshot]:
        """Runs the instruction with each given number from its snapshot."""

    def states(self, random: Random, form: Form) -> Snapshot:
        """Values for the states that cannot hold just anything, and for `memory` if it is loaded into one."""
        return {}

    def immediate(self, random: Random, form: Form, operand: Operand) -> int:
        return random.choice([random.choice(immediates(operand)), random.randint(*operand.limits)])

    def sample(self, random: Random, of: Type) -> int:
        return sample(random, of)

    def allows(self, example: Example) -> bool:
        """Whether the operands may go together."""
        return True

    def places(self, register: str, of: Type) -> list[Place]:
        """Where a register keeps a value, from its least significant bits up."""
        return [(register, 0, of.size)]

    def unused_bits(self, register: str, of: Type) -> list[tuple[Place, int]]:
        """What the rest of a register must hold beside a value, and does hold beside a result."""
        return []


@dataclass(frozen=True)
class Mode:
    """One way in which a target's instructions are encoded. tests/oracle/NAME.py lists them as MODES."""
    triple: str
    assembler: Assembler
    processor: Processor | None  # none if only the encodings differ from another mode's
    has: Callable[[Form], bool] = lambda _: True
    inst_flags: int = 0
    features: str = ""


def run_records(command: list[str], records: list[bytes], texts: list[str]) -> list[bytes]:
    """Feeds a program that answers each record with one as long. `texts` has the instruction that each one runs."""
    size = len(records[0])
    with tempfile.TemporaryFile() as given:  # not a pipe, from which a read may come short
        given.write(b"".join(records))
        given.seek(0)
        result = subprocess.run(command, stdin=given, capture_output=True)
    if result.returncode:
        raise RuntimeError(f"status {result.returncode} at `{texts[len(result.stdout) // size]}`")
    return [result.stdout[at:at + size] for at in range(0, len(result.stdout), size)]


def build_program(tool_prefix: str, text: str, folder: Path, *linker_options: str) -> str:
    source, made, program = (folder / name for name in ("run.s", "run.o", "run"))
    source.write_text(text)
    output_of(f"{tool_prefix}as", source, "-o", made)
    output_of(f"{tool_prefix}ld", *linker_options, made, "-o", program)
    return str(program)


def gathered(snapshot: Snapshot, places: list[Place]) -> int:
    value = 0
    for name, low, bits in reversed(places):
        value = value << bits | snapshot[name] >> low & (1 << bits) - 1
    return value


def scatter(snapshot: Snapshot, places: list[Place], value: int) -> None:
    for name, low, bits in places:
        mask = (1 << bits) - 1
        snapshot[name] = snapshot[name] & ~(mask << low) | (value & mask) << low
        value >>= bits


def called_by(form: Form) -> set[str]:
    return {part.name for part in walk(form.meaning) if isinstance(part, Call)}


def why_untestable(description: Description, form: Form) -> str:
    if Name("opaque") in walk(form.meaning):
        return "opaque"
    if form.meaning == UNDESCRIBED:
        return "has no meaning"
    if called_by(form) & {"goto", "load", "store"} or any(operand.sort == "sym" for operand in form.operands):
        return "needs a program around it"
    world = World(description)
    Instruction(Run(world, "meaning"), form, free_inputs(world, form)).execute()
    return "has an uninterpreted part" if any(name != "memory" for name, *_ in world.functions.applications) else ""


def units_of(description: Description, name: str) -> tuple[str, ...]:
    """A register, a flag or a state, with any parts that it has."""
    register = description.declared.registers.get(name)
    return (name, *(unit for part in (register.parts if register else ()) for unit in units_of(description, part)))


def fill(description: Description, processor: Processor, form: Form, random: Random) -> Example:
    """A result often shares its register with an input, as the allocator would let it."""
    taken = [operand.fixed for operand in form.operands if operand.fixed]
    shareable: list[str] = []
    fillings: dict[Operand, Filling] = {}

    def free(names: Iterable[str]) -> list[str]:
        units = {unit for name in taken for unit in units_of(description, name)}
        return [name for name in names if units.isdisjoint(units_of(description, name))]

    for operand in sorted(form.operands, key=lambda each: not each.is_input):
        if operand.sort == "reg":
            allowed = registers_for(description, operand)
            shared = [each for each in shareable if each in allowed and operand.role == "out" and random.randrange(2)]
            name = operand.fixed or random.choice(shared or free(allowed))
            shareable = [each for each in shareable if each != name]
            shareable += [name] if operand.role == "in" and not operand.fixed else []
            fillings[operand] = name
            taken.append(name)
        elif operand.sort == "record":
            parts = processor.record(random, form, operand, free(processor.register_bits))
            fillings[operand] = parts
            taken += [part for part in parts if isinstance(part, str)]
        elif operand.sort == "imm":
            fillings[operand] = processor.immediate(random, form, operand)
        else:
            fillings[operand] = Edge(0)
    return Example(form, tuple(fillings[operand] for operand in form.operands))


def allowed_example(description: Description, processor: Processor, form: Form, random: Random) -> Example:
    return next(filter(processor.allows, iter(lambda: fill(description, processor, form, random), None)))


@dataclass(frozen=True)
class Memory:
    operand: Operand
    base: str
    offset: int  # within the bytes that are watched
    address: Term
    place: Place


class Trial:
    """One example, with its meaning in terms of the snapshot before it."""

    def __init__(self, description: Description, processor: Processor, example: Example, random: Random) -> None:
        self.processor, self.example, self.form = processor, example, example.form
        self.run = Run(world := World(description), "meaning")
        self.before = {name: variable(name, bits) for name, bits in processor.register_bits.items()}
        self.before |= {name: value.bits for name, value in world.state.items()}
        self.before["memory"] = variable("memory", MEMORY_BYTES * 8)
        self.inputs = {name: (value.type, [(name, 0, value.type.size)]) for name, value in world.state.items()}
        self.slot = world.slot("memory", MEMORY_BYTES)
        self.memories: list[Memory] = []
        self.run.write(self.slot, plain(Type("i", 8, MEMORY_BYTES), self.before["memory"]))
        self.run.commit()
        pairs = list(zip(self.form.operands, example.fillings))
        results = Instruction(self.run, self.form, {operand.name: self.input(operand, filling, random)
                                                    for operand, filling in pairs if operand.is_input}).execute()
        outputs = {str(filling): with_upper_bits(self.form, operand, results[operand.name])
                   for operand, filling in pairs if operand.is_result}
        self.outputs = {name: processor.places(name, value.type) for name, value in outputs.items()}
        self.unused = [each for name, value in outputs.items() for each in processor.unused_bits(name, value.type)]
        scratch = [*self.form.inst.words.get("clobbers", []),
                   *(str(filling) for operand, filling in pairs if operand.role == "temp")]
        outputs |= self.run.changed | {"edge": plain(I64, self.run.destination())}
        self.may_change = {unit for name in (*outputs, *scratch) for unit in units_of(description, name)}
        for memory in self.memories:
            name = f"{memory.operand.name} in memory"
            outputs[name] = self.run.read(self.slot + constant(memory.offset, 64), memory.operand.type)
            self.outputs[name] = [memory.place]
        self.expectation = Expectation(self.run, outputs)

    def input(self, operand: Operand, filling: Filling, random: Random) -> Value:
        world = self.run.world
        if isinstance(filling, str):
            places = self.processor.places(filling, operand.type)
            self.inputs[filling] = (operand.type, places)
            return plain(operand.type, join(extract(self.before[name], low, bits) for name, low, bits in places))
        if not isinstance(filling, tuple):
            return number(filling if isinstance(filling, int) else 0)
        names = [each.name for each in world.description.declared.records[operand.record].params]
        values = [self.before[part] if isinstance(part, str) else constant(part if isinstance(part, int) else 0, 64)
                  for part in filling]
        address, _ = record_meaning(self.run, operand.record, dict(zip(names, map(Part, values, values))))
        if not operand.is_memory:
            return plain(I64, address)
        # An atomic access is aligned, whether or not its meaning says so.
        may_shift = "aligned" not in called_by(self.form) and "effect" not in self.form.inst.words.get("is", [])
        end = self.memories[-1].offset if self.memories else MEMORY_BYTES
        offset = end - operand.type.bytes - may_shift * random.randrange(2) * operand.align
        below = MEMORY_BYTES - offset - operand.type.bytes if str(world.macro("big_endian")) == "1" else offset
        place = ("memory", 8 * below, operand.type.size)
        self.memories.append(Memory(operand, str(filling[0]), offset, address, place))
        return plain(I64, self.slot + constant(offset, 64))

    def model(self, snapshot: Snapshot) -> dict[Term, int]:
        return {term: snapshot[name] for name, term in self.before.items()}

    def random_start(self, random: Random) -> Snapshot:
        start = {name: random.getrandbits(term.width) for name, term in self.before.items()}
        placed = [*self.inputs.values(), *((memory.operand.type, [memory.place]) for memory in self.memories)]
        states = self.processor.states(random, self.form)
        earlier: dict[Type, int] = {}
        for of, places in placed:  # operands are often equal, which chance alone would seldom make them
            if of not in earlier or random.randrange(6) != 0:
                earlier[of] = self.processor.sample(random, of)
            scatter(start, places, states.get(places[0][0], earlier[of]))
        for name, (of, _) in self.inputs.items():
            for place, value in self.processor.unused_bits(name, of):
                scatter(start, [place], value)
        for memory in self.memories:
            reached = evaluate(subterms(memory.address), self.model(start))[memory.address]
            start[memory.base] += self.processor.memory_address + memory.offset - reached
            start[memory.base] %= 1 << self.before[memory.base].width
        return start

    def starts(self, random: Random, count: int) -> list[Snapshot]:
        tries = (self.random_start(random) for _ in range(count * TRIES))
        defined = (start for start in tries if self.expectation.is_defined(self.model(start)))
        return [start for _, start in zip(range(count), defined)]

    def fault(self, start: Snapshot, end: Snapshot) -> str:
        if any(gathered(end, [place]) != value for place, value in self.unused):
            return "the rest of its result's register is wrong"
        end = end | {name: gathered(end, places) for name, places in self.outputs.items()}
        for memory in self.memories:
            scatter(end, [memory.place], gathered(start, [memory.place]))
        changed = [name for name in self.before if name not in self.may_change and start[name] != end[name]]
        fault = f"it changes {changed[0]}" if changed else self.expectation.fault(self.model(start), end)
        mentioned = {str(part) for part in walk(self.form.meaning)} | set(map(str, self.example.fillings))
        shown = [f"{name} = {gathered(start, places):#x}" for name, (_, places) in self.inputs.items()
                 if name in mentioned]
        shown += [f"memory = {start['memory']:#x}"] if self.memories else []
        return fault and f"{fault}, from {', '.join(shown)}"


def wrong_meanings(description: Description, processor: Processor, encoder: list[str | Path], folder: Path,
                   forms: list[Form], examples_each: int, runs_each: int) -> list[str]:
    """A complaint for each form that does not do what it means."""
    random = Random(1)
    trials = [Trial(description, processor, allowed_example(description, processor, form, random), random)
              for form in forms
              for _ in range(examples_each * (4 if any(each.sort == "imm" for each in form.operands) else 1))]
    texts = [each.text for each in encode(description, encoder, [trial.example for trial in trials])]
    starts = [(index, start) for index, trial in enumerate(trials) for start in trial.starts(random, runs_each)]
    ran = {trials[index].form for index, _ in starts}
    complaints = {form: "found no inputs for which it is defined" for form in forms if form not in ran}
    for (index, start), end in zip(starts, processor.execute(texts, starts, folder), strict=True):
        if trials[index].form not in complaints and (fault := trials[index].fault(start, end)):
            complaints[trials[index].form] = f"after `{texts[index]}`, {fault}"
    return [f"{form.inst.place}: {form.name}: {complaint}" for form, complaint in complaints.items()]

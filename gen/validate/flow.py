"""The shape of a function's control flow, and what is alive where. Only `may_live_together` is trusted."""

from collections import deque
from typing import Iterable, Mapping, Sequence

from .record import Graph, Module, Node

Successors = Mapping[int, Sequence[int]]
NOT_PURE = frozenset(("phi", "parameter", "load", "store", "call", "intrinsic", "inline_asm", "va_arg", "landing_pad",
                      "fence", "cmpxchg", "freeze", "argument", "result"))


def is_pure(node: Node) -> bool:
    """It can be computed again from its operands."""
    return node.op not in NOT_PURE and not node.op.startswith("atomic")


def components(blocks: Sequence[int], successors: Successors) -> list[list[int]]:
    """The strongly connected ones, each before those that it leads to, and each with its first-found block first."""
    inside, found, stack = set(blocks), [], []
    numbers: dict[int, float] = {}

    def visit(block: int) -> float:
        least: float = len(numbers)
        numbers[block] = least
        stack.append(block)
        for each in reversed(successors[block]):
            if each in inside:
                least = min(least, numbers[each] if each in numbers else visit(each))
        if least == numbers[block]:
            found.append(stack[stack.index(block):])
            del stack[stack.index(block):]
            numbers.update(dict.fromkeys(found[-1], float("inf")))
        return least

    for block in blocks:
        if block not in numbers:
            visit(block)
    return found[::-1]


def loop_order(successors: Successors) -> dict[int, tuple[int, int]]:
    """Each block's rank in an order that keeps loops together, and the rank of the last in its innermost loop."""
    order: list[int] = []
    ends: dict[int, int] = {}

    def place(blocks: Sequence[int]) -> None:
        for head, *rest in components(blocks, successors):
            order.append(head)
            entered = [each for each in successors[head] if each in rest]
            place([*entered, *rest])
            if rest or head in successors[head]:
                for each in (head, *rest):
                    ends.setdefault(each, len(order) - 1)

    place(list(successors))
    return {block: (rank, ends.get(block, rank)) for rank, block in enumerate(order)}


def distances_to(successors: Successors, goal: int, most: int = 1 << 30) -> dict[int, int]:
    predecessors: dict[int, list[int]] = {}
    for block, others in successors.items():
        for each in others:
            predecessors.setdefault(each, []).append(block)
    found, pending = {goal: 0}, deque([goal])
    while pending and found[block := pending.popleft()] < most:
        pending += (new := [each for each in dict.fromkeys(predecessors.get(block, ())) if each not in found])
        found |= dict.fromkeys(new, found[block] + 1)
    return found


def live_on_entry(successors: Successors, uses: Mapping[int, int], defs: Mapping[int, int]) -> dict[int, int]:
    """Sets are numbers, with a bit for each member."""
    live = dict(uses)
    has_changed = True
    while has_changed:
        has_changed = False
        for block in reversed(list(successors)):
            after = 0
            for each in successors[block]:
                after |= live[each]
            if (new := uses[block] | after & ~defs[block]) != live[block]:
                live[block], has_changed = new, True
    return live


def members(bits: int) -> Iterable[int]:
    while bits:
        yield (lowest := bits & -bits).bit_length() - 1
        bits ^= lowest


def source_successors(graph: Graph) -> dict[int, list[int]]:
    return {number: [to for to, _ in block.edges] for number, block in enumerate(graph.blocks)}


class LiveValues:
    """After a block's phis: the values that are still to be used, with all that the pure ones are computed from."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.known: dict[int, set[int]] = {}
        uses, defs = {}, {}
        for number, block in enumerate(graph.blocks):
            used = {arg for node in block.body for arg in graph.nodes[node].args}
            used.update(arg for _, args in block.edges for arg in args)
            defs[number] = sum(1 << node for node in (*block.phis, *block.body))
            uses[number] = sum(1 << node for node in used) & ~defs[number]
        self.successors = source_successors(graph)
        self.before_phis = live_on_entry(self.successors, uses, defs)

    def __getitem__(self, block: int) -> set[int]:
        if block not in self.known:
            found = self.known[block] = set(self.graph.blocks[block].phis)
            pending = list(members(self.before_phis[block]))
            while pending:
                if (node := pending.pop()) not in found:
                    found.add(node)
                    pending += self.graph.nodes[node].args if is_pure(self.graph.nodes[node]) else ()
        return self.known[block]


def callee_name(graph: Graph, module: Module, call: Node) -> str:
    callee = graph.nodes[call.args[0]]
    return module.globals[callee.imm & 0xFFFFFFFF].name if callee.op == "address" else ""


def may_live_together(graph: Graph, module: Module, pairs: Sequence[tuple[int, int]]) -> bool:
    """An alloca with a `lifetime.start` is dead until one runs, and after a `lifetime.end`. Others are always alive."""
    markers: dict[int, list[tuple[int, bool]]] = {}
    for number, block in enumerate(graph.blocks):
        calls = ((node, callee_name(graph, module, node)) for each in block.body
                 if (node := graph.nodes[each]).op == "intrinsic")
        markers[number] = [(node.args[-1], ".start" in name)
                           for node, name in calls if name.startswith("llvm.lifetime")]
    started = {alloca for found in markers.values() for alloca, starts in found if starts}
    if any(graph.nodes[each].op != "alloca" for each in started):
        return True
    alive = {0: frozenset(each for pair in pairs for each in pair) - started}
    pending = [0]
    while pending:
        now = set(alive[number := pending.pop()])
        for alloca, starts in [(-1, False), *markers[number]]:
            now = now | {alloca} if starts else now - ({alloca} & started)
            if any(a in now and b in now for a, b in pairs):
                return True
        for to, _ in graph.blocks[number].edges:
            if to not in alive or not now <= alive[to]:
                alive[to] = alive.get(to, frozenset()) | now
                pending.append(to)
    return False

"""Runs the IR on expressions, behind the code, as far as a given block or the next call or return.

Whatever would be undefined is assumed not to happen, and a path that reaches `unreachable` ends. Where the IR leaves a
choice, one is made: that only takes behaviours away from it. `undef` is taken as poison.
"""

from collections import Counter
from functools import partial

from ..language.values import VOID, Type
from .accesses import Accesses
from .bits import (FALSE, TRUE, Bits, add, both, complemented, constant, either, equal, invert, join, less,
                   multiply, part, plus, resize, sign_resize, variable)
from .flow import callee_name, distances_to, is_pure, source_successors
from .intrinsics import intrinsic
from .operations import (I1, assembled, element, extracted, inserted, is_nan, is_valid_x87, is_zero, lane_count,
                         lanes_of, poison_of, selected, shuffled, zero)
from .questions import assume
from .record import Aggregate, Node, Unknown, leaves
from .state import Mismatch, State, Value, plain
from .traversal import Substitution, atoms

MOST_BLOCKS, MOST_TURNS = 64, 2  # that it may pass while the code does nothing that shows
MOST_SOUGHT_PATHS = 4  # at once, when a counterexample is sought
NEAR = 12  # blocks
ENDS = frozenset(("call", "return", "trap"))
CONSTANTS = frozenset(("const", "wide_const", "zero", "undef", "address", "alloca"))
NO_EFFECT = ("lifetime", "invariant", "experimental.noalias", "dbg", "donothing", "sideeffect", "var.annotation",
             "prefetch", "va_end")
UPDATES = {"atomic_add": "add", "atomic_sub": "sub", "atomic_and": "and", "atomic_or": "or", "atomic_xor": "xor"}
IN_BOUNDS = 2
SMALL_INDEX = 1 << 16


def scalar(node: Node) -> Type:
    """Or a vector."""
    if not isinstance(node.type, Type):
        raise Unknown(f"the operation {node.op} has no meaning for an aggregate")
    leaves(node.type)
    return node.type


class Source:
    def __init__(self, accesses: Accesses, is_exact: bool) -> None:
        self.accesses, self.is_exact = accesses, is_exact
        self.places, self.operations, self.prover = accesses.places, accesses.operations, accesses.prover
        self.graph = self.places.function.source
        self.nodes = self.graph.nodes
        self.uses = Counter(arg for node in self.nodes for arg in node.args)
        self.uses.update(arg for block in self.graph.blocks for _, args in block.edges for arg in args)
        self.users: list[list[int]] = [[] for _ in self.nodes]
        for number, node in enumerate(self.nodes):
            for arg in node.args:
                self.users[arg].append(number)
        self.phi_args: dict[int, list[int]] = {}
        self.successors = source_successors(self.graph)
        for block in self.graph.blocks:
            for to, args in block.edges:
                for phi, arg in zip(self.graph.blocks[to].phis, args):
                    self.phi_args.setdefault(phi, []).append(arg)
        self.distances: dict[int, dict[int, int]] = {}
        self.computed: dict[tuple[object, ...], tuple[Value, list[Bits]]] = {}

    # Values.

    def value(self, state: State, number: int) -> Value:
        if number not in state.values:
            if not is_pure(self.nodes[number]):
                raise Unknown(f"the operation {self.nodes[number].op} has no meaning")
            state.values[number] = self.pure(state, number)[0]
        return state.values[number]

    def defined(self, state: State, number: int) -> Bits:
        """Of an operand that must not be poison."""
        value = self.value(state, number)
        assume(state.facts, invert(value.poison[0]))
        return value.lanes[0]

    def pure(self, state: State, number: int) -> tuple[Value, list[Bits]]:
        node = self.nodes[number]
        args = [self.value(state, arg) for arg in node.args]
        if (key := (number, *args)) not in self.computed:
            value, needs = self.compute(number, node, args)
            self.computed[key] = value, [each for each in needs if each is not TRUE]
        value, needs = self.computed[key]
        if self.is_exact:
            state.restrictions += self.restrictions(node, args, value)
        return value._replace(others=()) if value.others and self.uses[number] > 1 else value, needs

    def restrictions(self, node: Node, args: list[Value], value: Value) -> tuple[Bits, ...]:
        """A counterexample keeps clear of all that the IR leaves open and that is not followed here."""
        found = [equal(a, b) for other in value.others for a, b in zip(value.lanes, other)]
        if node.op == "index" and node.flags & IN_BOUNDS:
            found += (less("ult", plus(sign_resize(each, 64), SMALL_INDEX), constant(2 * SMALL_INDEX, 64))
                      for each in args[1].lanes)
        if node.op in ("index", "offset") and node.flags & IN_BOUNDS:
            found += (self.places.is_usual_address(each)
                      for each in args[0].lanes if self.places.stack not in atoms(each))
        return tuple(found)

    def compute(self, number: int, node: Node, args: list[Value]) -> tuple[Value, list[Bits]]:
        if node.op in CONSTANTS:
            return self.constant(number, node, args), []
        if value := self.rearranged(node, args):
            return value, []
        typed = [(scalar(self.nodes[arg]), value) for arg, value in zip(node.args, args)]
        return self.operations.apply(node.op, scalar(node), typed, node.flags)

    def constant(self, number: int, node: Node, args: list[Value]) -> Value:
        if node.op in ("zero", "undef"):
            return zero(node.type) if node.op == "zero" else poison_of(node.type)
        if node.op == "alloca":
            if number not in self.places.allocas:
                raise Unknown("its frame grows")
            return plain(plus(self.places.stack, self.places.allocas[number]))
        if node.op == "address":
            return plain(plus(self.places.symbol(node.imm & 0xFFFFFFFF), node.imm >> 32))
        bits = scalar(node).bits
        return plain(part(join(each.lanes[0] for each in args), 0, bits) if args else constant(node.imm, bits))

    def rearranged(self, node: Node, args: list[Value]) -> Value | None:
        """The operations that rules/operations.tess does not have, since lowering removes them."""
        op = node.op
        if op == "offset":
            return Value(tuple(plus(lane, node.imm) for lane in args[0].lanes), args[0].poison)
        if op == "index":
            steps = (multiply(sign_resize(lane, self.places.bits), constant(node.imm, self.places.bits))
                     for lane in args[1].lanes)
            return Value(tuple(map(add, args[0].lanes, steps)), tuple(map(either, args[0].poison, args[1].poison)))
        if op == "pointer_cast":
            return Value(tuple(resize(lane, scalar(node).bits) for lane in args[0].lanes), args[0].poison)
        if op in ("parts", "build_vector"):
            return assembled(args)
        if op == "splat":
            return assembled(args * scalar(node).lanes)
        if op in ("extract_value", "insert_value"):
            whole = self.nodes[node.args[0]].type
            assert isinstance(whole, Aggregate) and leaves(whole) is not None
            first = sum(lane_count(of) for _, of in whole.members[:node.imm])
            count = lane_count(whole.members[node.imm][1])
            if op == "extract_value":
                return lanes_of(args[0], first, count)._replace(others=())
            return assembled([lanes_of(args[0], 0, first), args[1],
                              lanes_of(args[0], first + count, len(args[0].lanes))])
        if op == "bitcast":
            return self.operations.bitcast(args[0], scalar(self.nodes[node.args[0]]), scalar(node))
        if op == "shuffle":
            return shuffled(args[0], args[1], self.graph.masks[node.imm])
        if op == "select" and not node.flags:
            return selected(*args)
        return extracted(*args) if op == "extract_lane" else inserted(*args) if op == "insert_lane" else None

    # Effects.

    def execute(self, state: State, number: int) -> None:
        node = self.nodes[number]
        result: Value | None = None
        if self.is_exact:
            state.restrictions += tuple(is_valid_x87(self.value(state, arg).lanes[0]) for arg in node.args
                                        if self.nodes[arg].type == Type("f", 80))
        if node.op == "alloca" and number not in self.places.allocas:
            result = self.frozen(state, poison_of(node.type))  # it is wherever the code has it
        elif is_pure(node):
            result, needs = self.pure(state, number)
            for need in needs:
                assume(state.facts, need)
        elif node.op == "freeze":
            result = self.frozen(state, self.value(state, node.args[0]))
        elif node.op == "intrinsic":
            result = self.intrinsic(state, node)
        elif node.op in ("load", "store") and not node.imm >> 8 & 0xFFFF:
            result = self.access(state, node)
        elif node.op in ("load", "store", "cmpxchg", "atomic_xchg", *UPDATES):
            result = self.accesses.ordered(state, partial(self.access, state, node))
        else:
            raise Unknown(f"the operation {node.op} has no meaning")
        if result:
            state.values[number] = result

    def frozen(self, state: State, value: Value) -> Value:
        lanes = [variable("frozen", lane.width) if bad is TRUE else lane
                 for lane, bad in zip(value.lanes, value.poison)]
        state.open += tuple(lane for lane, bad in zip(lanes, value.poison) if bad is TRUE)
        state.restrictions += tuple(invert(bad) for bad in value.poison if bad is not TRUE and self.is_exact)
        return plain(*lanes)

    def access(self, state: State, node: Node) -> Value | None:
        if node.imm >> 48:
            raise Unknown("address spaces are not modelled")
        address = self.defined(state, node.args[-1])
        if (align := node.imm & 0xFF) and (state.needs or align >= 4 or self.is_exact):
            assume(state.facts, equal(part(address, 0, align), constant(0, align)))
        if self.is_exact and self.places.stack not in atoms(address):
            state.restrictions += (self.places.is_usual_address(address),)
        operands = [self.value(state, arg) for arg in node.args[:-1]]
        if node.op == "store":
            first = 0
            for offset, of in leaves(self.nodes[node.args[0]].type):
                self.accesses.store(state, plus(address, offset), of, lanes_of(operands[0], first, max(of.lanes, 1)))
                first += max(of.lanes, 1)
            return None
        old = assembled([self.accesses.load(state, plus(address, offset), of) for offset, of in leaves(node.type)])
        if node.op != "load":
            of = scalar(node)
            if node.op == "cmpxchg":
                new = selected(self.operations.simple("eq", of, old, operands[0], result=I1), operands[1], old)
            else:
                new = (self.operations.simple(UPDATES[node.op], of, old, *operands) if node.op in UPDATES
                       else operands[0])
            self.accesses.store(state, address, of, new)
        return old

    def intrinsic(self, state: State, node: Node) -> Value | None:
        name = callee_name(self.graph, self.places.module, node).removeprefix("llvm.")
        word, args = name.split(".")[0], node.args[1:]
        if name.startswith(NO_EFFECT):
            return None if name != "invariant.start" else poison_of(node.type)
        if word == "assume":
            assume(state.facts, self.defined(state, args[0]))
        elif word in ("memcpy", "memmove", "memset"):
            if self.defined(state, args[-1]) is not FALSE:
                raise Unknown("a volatile copy is not modelled")
            count = resize(self.defined(state, args[2]), self.places.bits)
            to, origin = (self.value(state, arg).lanes[0] for arg in args[:2])
            for each in args[:2 - (word == "memset")]:
                assume(state.facts, either(equal(count, count.like(0)), invert(self.value(state, each).poison[0])))
            self.accesses.move(state, word, to, origin, count)
        elif name.startswith(("masked.load", "masked.store")) and len(args) == 3:
            return self.masked(state, node)
        elif name.startswith("load.relative"):
            table, offset = (self.defined(state, arg) for arg in args)
            entry = self.accesses.load(state, add(table, sign_resize(offset, table.width)), Type("i", 32))
            return plain(add(table, sign_resize(entry.lanes[0], table.width)))
        else:
            typed = [(scalar(self.nodes[arg]), self.value(state, arg)) for arg in args]
            if self.is_exact and name.startswith(("vector.reduce.fmin.", "vector.reduce.fmax.")):
                # For zeros and NaNs, each step has a choice.
                state.restrictions += tuple(invert(either(is_nan(each), is_zero(each))) for each in typed[0][1].lanes)
            if name[1:].startswith("div.fix"):
                assume(state.facts, both(*(invert(equal(each, each.like(0))) for each in typed[1][1].lanes)))
            return intrinsic(self.operations, name, node.type, typed, node.flags)
        return None

    def masked(self, state: State, node: Node) -> Value | None:
        """Only for code that has branched on each lane."""
        is_load = node.type != VOID
        pointer, mask, data = node.args[1:] if is_load else (*node.args[2:], node.args[1])
        of, value = element(scalar(self.nodes[data])), self.value(state, data)
        lanes = [lanes_of(value, lane) for lane in range(len(value.lanes))]
        for lane, test in enumerate(self.value(state, mask).lanes):
            if self.prover.proves(state.facts, invert(test)):
                continue
            if of.bits % 8 or not self.prover.proves(state.facts, test):
                raise Unknown("a masked access is not modelled")
            address = plus(self.defined(state, pointer), lane * of.bytes)
            if is_load:
                lanes[lane] = self.accesses.load(state, address, of)
            else:
                self.accesses.store(state, address, of, lanes[lane])
        return assembled(lanes) if is_load else None

    # Control.

    def node_at(self, state: State) -> Node:
        return self.nodes[self.graph.blocks[state.block].body[state.step]]

    def ways(self, state: State, node: Node) -> list[tuple[Bits, int]]:
        """The condition for each edge."""
        if node.op == "jump":
            return [(TRUE, 0)]
        if node.op not in ("branch", "switch"):
            raise Unknown({"continue": "exceptions are not modelled"}.get(node.op, f"{node.op} is not modelled"))
        value = self.defined(state, node.args[0])
        state.open = state.open if self.is_exact else ()
        if node.op == "branch":
            return [(value, 0), (invert(value), 1)]
        tests: dict[int, list[Bits]] = {0: []}
        for case, edge in self.graph.switches[node.imm]:
            tests.setdefault(edge, []).append(equal(value, self.value(state, case).lanes[0]))
        default = both(*(invert(test) for edge, found in tests.items() if edge for test in found))
        return [(either(*found) if edge else default, edge) for edge, found in tests.items()]

    def distances_to(self, goal: int | None) -> dict[int, int]:
        if goal is None:
            return {}
        if goal not in self.distances:
            self.distances[goal] = distances_to(self.successors, goal, NEAR)
        return self.distances[goal]

    def possible(self, state: State, ways: list[tuple[Bits, int]], goal: int | None) -> list[tuple[Bits, int]]:
        if sure := [way for way in ways if state.decides(way[0])]:
            return sure[:1]
        ways = [way for way in ways if way[0] is not FALSE and not state.decides(invert(way[0]))]
        edges, distances = self.graph.blocks[state.block].edges, self.distances_to(goal)
        ways.sort(key=lambda way: distances.get(edges[way[1]][0], NEAR + 1))
        if len(ways) < 2 or self.prover.proves(state.facts, ways[0][0]):
            return ways[:1]
        if len(ways) == 2:
            return ways[1:] if self.prover.proves(state.facts, ways[1][0]) else ways
        return [way for way in ways if not self.prover.proves(state.facts, invert(way[0]))]

    def take(self, state: State, condition: Bits, edge: int, is_fork: bool) -> State:
        assume(state.facts, condition)
        if is_fork:  # the code has chosen between values instead
            opposite = complemented(condition)
            state.change(Substitution({opposite: FALSE} if opposite else {condition: TRUE}))
        state.block, args = self.graph.blocks[state.block].edges[edge]
        state.step = 0
        values = [self.value(state, arg)._replace(others=()) for arg in args]
        state.values.update(zip(self.graph.blocks[state.block].phis, values))
        return state

    def run(self, first: State, goal: int | None = None) -> list[State]:
        """Each path stops at a call, a return or a trap. With a `goal`, each must instead enter that block first."""
        stopped: list[State] = []
        pending: list[tuple[State, tuple[int, ...]]] = [(first, ())]  # with the blocks that each has passed
        while pending and not (self.is_exact and len(stopped) == MOST_SOUGHT_PATHS):
            state, passed = pending.pop(0 if self.is_exact else -1)
            body = self.graph.blocks[state.block].body
            self.prover.spend(1 + (len(body) - state.step) // 4)
            while state.step + 1 < len(body) and self.node_at(state).op not in ENDS:
                self.execute(state, body[state.step])
                state.step += 1
            node = self.node_at(state)
            if node.op == "unreachable" or FALSE in state.facts:
                continue
            is_lost = goal is not None and (node.op in ENDS or state.block not in self.distances_to(goal))
            if is_lost or len(passed) > MOST_BLOCKS or passed.count(state.block) > MOST_TURNS and not self.is_exact:
                if self.is_exact or self.prover.is_impossible(state.facts):
                    continue
                raise Mismatch("the IR takes a way that the code does not", state)
            if node.op in ENDS:
                stopped.append(state)
                continue
            ways = self.possible(state, self.ways(state, node), goal)
            for condition, edge in ways:
                after = self.take(state.fork() if len(ways) > 1 else state, condition, edge, len(ways) > 1)
                if after.block == goal:
                    stopped.append(after)
                else:
                    pending.append((after, (*passed, state.block)))
        return stopped

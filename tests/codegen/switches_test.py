"""Random switches of many widths and densities, each tried at, between and around its cases."""

import random

from harness.run import main as run_everywhere
from harness.tools import FileTest

WIDTHS = (1, 3, 8, 16, 21, 32, 40, 64, 65, 128, 200)


def random_cases(rng: random.Random, width: int) -> dict[int, int]:
    """From each value to its destination, in clumps that suit ranges, bit tests or tables."""
    cases = {}
    for _ in range(rng.choice((1, 1, 2, 6))):
        value = rng.choice((0, 1, 3, 40, -5, (1 << width - 1) - 4, (1 << 64) - 3, rng.getrandbits(width)))
        destinations, step = rng.choice((1, 2, 3, 9)), rng.choice((1, 2, 5, 100))
        for _ in range(rng.choice((1, 3, 8, 30))):
            cases[value % (1 << width)] = rng.randint(0 if destinations > 2 else 1, destinations)
            value += rng.randint(1, step)
    return cases


def function(name: str, width: int, cases: dict[int, int], exhaustive: bool, weights: str) -> str:
    """Gives its destination's number. Destination 1 is the join itself, so its edges carry an argument."""
    used = sorted({0, *cases.values()})
    arms = " ".join(f"i{width} {value}, label %d{to}" for value, to in cases.items())
    incoming = ", ".join([f"[{to}, %d{to}]" for to in used if to != 1] +
                         ["[1, %entry]" for to in cases.values() if to == 1])
    blocks = "".join(f"d{to}:\n  br label %d1\n" for to in used if to != 1)
    return (f"define i32 @{name}(i{width} %x) {{\nentry:\n"
            f"  switch i{width} %x, label %{'never' if exhaustive else 'd0'} [{arms}]{weights}\n{blocks}"
            f"never:\n  unreachable\nd1:\n  %r = phi i32 {incoming}\n  ret i32 %r\n}}\n")


def program(rng: random.Random, width: int) -> str:
    """Exits with the number of a function that goes wrong, or with zero."""
    functions: list[str] = []
    checks: list[str] = []
    status = "0"
    for number in range(1, 25):
        cases, exhaustive = random_cases(rng, width), number % 5 == 0
        weights = ", ".join(f"i32 {rng.choice((0, 1, 50, 4000))}" for _ in range(len(cases) + 1))
        functions += [function(f"f{number}", width, cases, exhaustive, f", !prof !{number}" if number % 3 == 0 else ""),
                      f'!{number} = !{{!"branch_weights", {weights}}}']
        near = {(value + by) % (1 << width) for value in (0, *cases) for by in (-1, 0, 1, 1 << 32, 1 << 64)}
        for value in sorted(cases if exhaustive else near):
            tag = f"%t{len(checks)}"
            checks.append(f"  {tag}.r = call i32 @f{number}(i{width} {value})\n"
                          f"  {tag}.ok = icmp eq i32 {tag}.r, {cases.get(value, 0)}\n"
                          f"  {tag} = select i1 {tag}.ok, i32 {status}, i32 {number}")
            status = tag
    return "\n".join([*functions, "define i32 @main() {", *checks, f"  ret i32 {status}\n}}\n"])


class SwitchTest(FileTest):
    def test_every_value_reaches_its_case(self) -> None:
        (self.directory / "run").mkdir()
        for width in WIDTHS:
            with self.subTest(width=width):
                run_everywhere(self.write(f"run/switch_i{width}.ll", program(random.Random(width), width)))

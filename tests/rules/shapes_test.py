"""Generated code that differs only in its constants is shared, and still does the same."""

import re
import unittest
from random import Random

from gen.cpp.shapes import Shapes, Use


def filled_in(shapes: Shapes, use: Use) -> str:
    row = shapes.rows.items[use.row:] if use.row is not None else []
    return re.sub(r"k\[(\d+)\]", lambda match: row[int(match[1])], shapes.bodies[use.shape])


class ShapesTest(unittest.TestCase):
    def test_only_what_varies_is_read_from_a_row(self) -> None:
        shapes = Shapes("rows", [[f"f(i64{{{n}}}, i64{{7}}, u32{{OP{n} | 1}}, Type::from_raw({n}));"] for n in (1, 2)])
        self.assertEqual(shapes.bodies, ["f(i64{k[0]}, i64{7}, u32{k[1]}, Type::from_raw(k[0]));"])
        self.assertEqual(shapes.rows.items, ["1", "OP1 | 1", "2", "OP2 | 1"])

    def test_a_constant_that_no_row_can_hold_stays_in_the_code(self) -> None:
        shapes = Shapes("rows", [["i64{-1}"], ["i64{-2}"], [f"i64{{{1 << 32}}}"], [f"i64{{{(1 << 32) - 1}}}"]])
        self.assertEqual(shapes.uses, [Use(shape, None) for shape in range(4)])

    def test_each_piece_comes_back_from_its_shape_and_row(self) -> None:
        random = Random(1)
        numbers = (0, 1, 2, -1, 1 << 31, 1 << 32)
        pieces = [[f"{random.choice('fg')}(i64{{{random.choice(numbers)}}});" for _ in range(random.randrange(4))]
                  for _ in range(500)]
        shapes = Shapes("rows", pieces)
        self.assertEqual([filled_in(shapes, use) for use in shapes.uses], ["\n".join(each) for each in pieces])
        self.assertLess(len(shapes.bodies), len({tuple(each) for each in pieces}))

"""The tables of `for`: which rows they take, what those mean, and how a wrong one is refused."""

import unittest

from gen.language.declarations import Declarations, Reader
from gen.language.syntax import DescriptionError, Place, Str, tokenize


def read(text: str) -> Declarations:
    declarations = Declarations()
    Reader(tokenize(text, Place("mock.tess", 1)), declarations).read()
    return declarations


def macros(text: str) -> dict[str, str]:
    return {name: str(macro.result) for name, macro in read(text).macros.items()}


class RowsTest(unittest.TestCase):
    def test_four_items_may_go_by_position(self) -> None:
        self.assertEqual(macros("for name, a, b, c in (x, 1, 2, 3) { def name = f(a, b, c) }"), {"x": "f(1, 2, 3)"})

    def test_named_items_come_in_any_order(self) -> None:
        table = "for name, a, b, c, d in (x, d: 4, a: 1, c: 3, b: 2) (a: 5, b: 6, c: 7, d: 8, name: y)"
        self.assertEqual(macros(table + "{ def name = f(a, b, c, d) }"), {"x": "f(1, 2, 3, 4)", "y": "f(5, 6, 7, 8)"})

    def test_a_default_holds_unless_the_row_names_its_column(self) -> None:
        self.assertEqual(macros("for name, a, b = 7, c = 8 in (x, 1) (y, 2, c: 3) { def name = f(a, b, c) }"),
                         {"x": "f(1, 7, 8)", "y": "f(2, 7, 3)"})

    def test_columns_with_defaults_do_not_make_a_table_wide(self) -> None:
        self.assertEqual(macros("for name, a, b, c, d = 0 in (x, 1, 2, 3, d: 4) { def name = d }"), {"x": "4"})

    def test_a_default_may_use_earlier_columns(self) -> None:
        self.assertEqual(macros('for name, a = name, b = "{a}s" in (x) (y, a: z) { def name = f(a, b) }'),
                         {"x": 'f(x, "xs")', "y": 'f(z, "zs")'})

    def test_brackets_hold_nothing_commas_or_what_looks_like_a_name(self) -> None:
        table = "for name, first, rest = [] in (x, 1) (y, [a: rm], rest: [, 2, 3]) { def name = f(first rest) }"
        self.assertEqual(macros(table), {"x": "f(1)", "y": "f((a : rm), 2, 3)"})

    def test_a_string_is_no_colon(self) -> None:
        self.assertEqual(read('for words in (got ":") { variant words }').variants["got"], ":")

    def test_an_inner_table_may_use_the_outer_one(self) -> None:
        declarations = read("""for A, B, n in
                                   (w, x, 1)
                                   (y, z, 2) {
                                 for name, k = n in (A) (B, k: -n) { def name = k }
                               }""")
        self.assertEqual([macro.source for macro in declarations.macros.values()],
                         [["def w = 1"], ["def x = -1"], ["def y = 2"], ["def z = -2"]])
        self.assertEqual([row.line for row in declarations.macros["z"].rows], [3, 4])

    def test_strings_side_by_side_are_one(self) -> None:
        declarations = read('for word in (b) { def x = "a; "\n "{word}; " "c" }')
        self.assertEqual(declarations.macros["x"].result, Str("a; b; c"))


# Each fault is on the second line.
ERRORS = {
    "a, b, c, d, e in\n(1, 2, 3, 4, 5)":
        "5 items are too many to go by position; name all but the first, as in `b: ...`",
    "a, b, c, d, e in\n(1, 2, c: 3, d: 4, e: 5)": "5 items are too many to go by position",
    "a, b, c in\n(1, 2, c: 3)": "give all of a, b, c by position, or name all but the first, as in `b: ...`",
    "a, b = 0 in\n(1, 2)": "a column with a default goes by name; write `b: ...`",
    "a = 0 in\n(1)": "a column with a default goes by name; write `a: ...`",
    "a, b in\n(1, 2, 3)": "the row has more items than the table has columns",
    "a, b, c in\n(1, 2)": "the row lacks c, which has no default",
    "a, b in (1,\nc: 2)": "the table has no column c, only a, b",
    "a, b in (1, b: 2,\nb: 3)": "the row gives b twice",
    "a, b in (1,\na: 2)": "the row gives a twice",
    "a, b in (a: 1,\n2)": "an item after a named one needs its column's name too",
    "a, b in (1, b:\n)": "expected an item, or [] for an empty one, not ')'",
    "a,\na in (1, 2)": "the table already has a column a",
    "a = 0,\nb in (b: 1)": "b has no default, so it belongs before the columns that have one",
    "a in (1)\n2": "expected '(', not '2'",
    "a in\n(1": "expected , or ), not ''",
}


class ErrorsTest(unittest.TestCase):
    def test_each_names_the_line_and_the_cause(self) -> None:
        for table, message in ERRORS.items():
            with self.subTest(table):
                with self.assertRaises(DescriptionError) as caught:
                    read(f"for {table} {{ }}")
                self.assertIn(f"mock.tess:2: {message}", str(caught.exception))

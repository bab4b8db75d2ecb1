"""The JIT provider, in a server that has only been told its name."""

import unittest

from harness.postgres import Server, server_with
from harness.tools import BUILD, ROOT, run

INPUTS = ROOT / "tests/inputs/postgres"
QUERIES = [line for line in (INPUTS / "queries.sql").read_text().splitlines() if not line.startswith("--")]
PLAIN = "set jit_above_cost = 0; set jit_inline_above_cost = -1; set jit_optimize_above_cost = -1;"
OPTIMISED = PLAIN + "set jit_optimize_above_cost = 0;"
INLINED = OPTIMISED + "set jit_inline_above_cost = 0;"
MADE = "tessera: made the code of module"
REFUSED = INLINED + "select sum(plus_one(id)) from things;"


class PostgresTest(unittest.TestCase):
    server: Server

    @classmethod
    def setUpClass(cls) -> None:
        cls.server = cls.enterClassContext(server_with(BUILD / "lib/postgresql/15/lib/tessera.so"))
        libraries = cls.server.libraries
        compiler = ["clang-14", "-O2", "-fPIC", "-I/usr/include/postgresql/15/server", str(INPUTS / "refused.c")]
        run(*compiler, "-shared", "-o", libraries / "refused.so")
        run(*compiler, "-flto=thin", "-c", "-o", libraries / "bitcode/refused.bc")
        run("llvm-lto-14", "-thinlto", "-thinlto-action=thinlink", "-o", "refused.index.bc", "refused.bc",
            cwd=libraries / "bitcode")
        cls.server.start()
        cls.server.query((INPUTS / "tables.sql").read_text() +
                         "create function plus_one(int) returns int as '$libdir/refused' language c strict;")

    def answers(self, settings: str) -> list[tuple[str, list[str], bool]]:
        """For each query: its rows, its errors, and whether Tessera made code for it."""
        script = "".join(f"{query}\n\\echo ====\n\\warn ====\n" for query in QUERIES)
        done = self.server.session(f"{settings} set client_min_messages = debug1;\n{script}")
        self.assertEqual(done.returncode, 0, done.stderr)
        return [(rows, [line for line in said.splitlines() if "ERROR" in line], MADE in said)
                for rows, said in zip(done.stdout.split("====\n"), done.stderr.split("====\n"))][:-1]

    def test_rows_and_errors_are_those_of_the_interpreter(self) -> None:
        self.server.start()
        expected = self.answers("set jit = off;")
        self.assertEqual([query for query, (_, errors, _) in zip(QUERIES, expected) if errors], QUERIES[-6:-1])
        self.assertTrue(all((rows or errors) and not is_ours for rows, errors, is_ours in expected))
        for settings in (PLAIN, OPTIMISED, INLINED):
            for query, (rows, errors, _), answer in zip(QUERIES, expected, self.answers(settings), strict=True):
                with self.subTest(query=query, settings=settings):
                    self.assertEqual(answer, (rows, errors, True))

    def test_a_refusal_falls_back_as_asked(self) -> None:
        for fallback, notes in (("", 1), ("quiet", 0)):
            self.server.start(fallback)
            done = self.server.session(f"{REFUSED} set client_min_messages = debug1; select sum(id) from things;")
            self.assertEqual(done.stdout, "81405\n81003\n")
            self.assertIn(MADE, done.stderr)
            self.assertEqual(self.server.log.read_text().count("; LLVM makes this module's code"), notes)
        self.server.start("never")
        done = self.server.session(f"{REFUSED} select sum(id) from things;")
        self.assertRegex(done.stderr, "ERROR:  tessera: .*wider than the limit")
        self.assertEqual(done.stdout, "81003\n")
        self.server.start("sometimes")
        self.assertIn("must be note, quiet or never", self.server.session(REFUSED).stderr)

    def test_it_steps_aside_if_llvmjit_came_first(self) -> None:
        self.server.start("note")
        self.assertEqual(self.server.query(f"load 'llvmjit'; {PLAIN} select sum(id) from things;"), "81003\n")
        self.assertIn("loaded earlier is not supported; LLVM makes the code", self.server.log.read_text())

    def test_it_does_nothing_if_it_is_loaded_but_not_chosen(self) -> None:
        self.server.start(options="-c jit_provider=llvmjit")
        done = self.server.session(f"load 'tessera'; set client_min_messages = debug1; {REFUSED}")
        self.assertEqual(done.stdout, "81405\n")
        self.assertNotIn("tessera", done.stderr)

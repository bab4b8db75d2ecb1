"""What is outlined under minsize, and what is left alone. tests/run/repeated_code.c shows that the code still works."""

from harness.targets import TARGETS, Target
from harness.tools import BUILD, ROOT, TESSERA, FileTest, run

SOURCE = ROOT / "tests/run/repeated_code.c"


class OutliningTest(FileTest):
    def code(self, target: Target, *flags: str, own: tuple[str, ...] = ()) -> str:
        module, made = self.directory / "in.ll", self.directory / "made.o"
        run(*target.clang, *flags, "-S", "-emit-llvm", SOURCE, "-o", module)
        run(TESSERA, "-filetype=obj", *own, module, "-o", made)
        return run("llvm-objdump", "-dr", made)

    def test_only_minsize_outlines_and_it_saves_instructions(self) -> None:
        for target in TARGETS:
            with self.subTest(target.name):
                outlined = self.code(target, "-Oz")
                plain = self.code(target, "-Oz", own=("-enable-machine-outliner=never",))
                self.assertIn("<OUTLINED_FUNCTION_0>:", outlined)
                self.assertNotIn("OUTLINED", plain + self.code(target, "-Os"))
                self.assertLess(outlined.count("\n"), plain.count("\n"))

    def test_neither_threads_nor_debug_information_change_it(self) -> None:
        for target in TARGETS:
            with self.subTest(target.name):
                self.assertEqual(self.code(target, "-Oz", own=("-threads=1",)),
                                 self.code(target, "-Oz", "-g", own=("-threads=2",)))

    def test_x86_adds_no_call_to_a_loop(self) -> None:
        for opening, is_outlined in (("", True), ("while (p[9])", False)):
            body = f"{opening} {{ p[0] = 1000; p[1] = 2000; p[2] = 3000; p[3] = 4000; }}"
            functions = [f"void f{i}(volatile int* p) {{ {body} p[8] = {i}; }}\n" for i in range(5)]
            source = self.write("in.c", "".join(functions))
            text = run(BUILD / "bin/tessera-cc", "--target=x86_64-linux-gnu", "-Oz", "-S", source, "-o", "-")
            self.assertEqual("OUTLINED_FUNCTION" in text, is_outlined)

    def test_the_driver_obeys_no_outline(self) -> None:
        for flag, is_outlined in (("-moutline", True), ("-mno-outline", False)):
            text = run(BUILD / "bin/tessera-cc", "--target=aarch64-linux-gnu", "-Oz", flag, "-S", SOURCE, "-o", "-")
            self.assertEqual("OUTLINED_FUNCTION" in text, is_outlined)

    def test_the_driver_lists_stack_usage(self) -> None:
        source = self.write("in.c", "void use(char*);\nvoid fixed(void) { char b[5000]; use(b); }\n"
                                    "void varying(int n) { char b[n]; use(b); }\n")
        run(BUILD / "bin/tessera-cc", "-O2", "-g", "-fstack-usage", "-c", source.name, cwd=self.directory)
        self.assertRegex((self.directory / "in.su").read_text(),
                         r"\Ain.c:2:fixed\t50\d\d\tstatic\nin.c:3:varying\t\d+\tdynamic\n\Z")

"""A moving collector and a patcher of code, which know the program only by its stack maps."""

from harness.targets import AARCH64, S390X, TARGETS, X86
from harness.tools import ROOT, TESSERA, FileTest, run

INPUTS = ROOT / "tests" / "inputs"
WAYS = (["-O0", "-filetype=obj"], ["-O2", "-filetype=obj"], ["-O2", "-filetype=asm", "-frame-pointer=all"],
        ["-O2", "-filetype=obj", "-optimize"])


class StackMapsTest(FileTest):
    def test_a_runtime_finds_and_changes_values(self) -> None:
        text = (INPUTS / "collected.ll").read_text() + (INPUTS / "patched.ll").read_text()
        source, program = self.write("source.ll", text), self.directory / "program"
        modules = [self.directory / name for name in ("module.ll", "module.bc")]
        for module, form in zip(modules, (["-S"], [])):
            run("opt", "-passes=rewrite-statepoints-for-gc", *form, source, "-o", module)
        for target in (each for each in (X86, AARCH64, S390X) if each in TARGETS):
            runtime, made = self.directory / "runtime.o", self.directory / "made.o"
            run(f"{target.triple}-g++", "-O1", "-c", INPUTS / "collector.cc", "-o", runtime)
            for number, flags in enumerate(WAYS):
                with self.subTest(target.name, flags=flags):
                    output = made.with_suffix(".s") if "-filetype=asm" in flags else made
                    run(TESSERA, f"-mtriple={target.triple}", "-relocation-model=pic", "-verify-machineinstrs", *flags,
                        modules[number % 2], "-o", output)
                    if output != made:
                        run(f"{target.triple}-as", output, "-o", made)
                    run("llvm-objcopy", "--globalize-symbol=__LLVM_StackMaps", made)
                    target.link(program, made, runtime, "-lstdc++")
                    run(*target.runner(), program)

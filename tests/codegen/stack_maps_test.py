"""A moving collector and a patcher of code, which know the program only by its stack maps."""

from harness.targets import AARCH64, S390X, TARGETS, X86
from harness.tools import ROOT, TESSERA, FileTest, attempt, run

INPUTS = ROOT / "tests" / "inputs"
WAYS = (["-O0", "-filetype=obj"], ["-O2", "-filetype=obj"], ["-O2", "-filetype=asm", "-frame-pointer=all"],
        ["-O2", "-filetype=obj", "-optimize"])

STATEPOINT = ("%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0,"
              ' ptr elementtype({}) %p, i32 {}, i32 0, i32 0, i32 0) ["gc-live"(ptr %p)]\n')
PLAIN = STATEPOINT.format("void ()", 0)
ILL_FORMED = {
    "is not a constant": "call void (i64, i32, ...) @llvm.experimental.stackmap(i64 %n, i32 0)",
    "fewer arguments": "call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 0, i32 0, ptr null,"
                       " i32 3)",
    "all its arguments": STATEPOINT.format("void ()", 9),
    "the callee's type": STATEPOINT.format("i8", 0),
    "names no value": PLAIN + "call ptr @llvm.experimental.gc.relocate.p0(token %t, i32 0, i32 1)",
    "type of its call's result": PLAIN + "call i32 @llvm.experimental.gc.result.i32(token %t)",
    "values of type token": PLAIN + "call void %p(token %t)",
    "but on a statepoint": 'call void %p() ["gc-live"(ptr %p)]',
}


class StackMapsTest(FileTest):
    def test_a_runtime_finds_and_changes_values(self) -> None:
        text = (INPUTS / "collected.ll").read_text() + (INPUTS / "patched.ll").read_text()
        source, program = self.write("source.ll", text), self.directory / "program"
        modules = [self.directory / name for name in ("module.ll", "module.bc")]
        run("opt", "-passes=rewrite-statepoints-for-gc", "-S", source, "-o", modules[0])
        run("opt", "-passes=debugify", modules[0], "-o", modules[1])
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

    def test_ill_formed_calls_are_reported(self) -> None:
        for complaint, body in ILL_FORMED.items():
            with self.subTest(complaint):
                module = f"define void @f(ptr %p, i64 %n) {{\n{body}\nret void\n}}"
                result = attempt(TESSERA, "-mtriple=x86_64-linux-gnu", stdin=module.encode())
                self.assertEqual(result.returncode, 1)
                self.assertIn(complaint, result.stderr.decode())

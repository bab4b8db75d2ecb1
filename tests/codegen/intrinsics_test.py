"""Intrinsics that are unknown or wrongly declared are refused by name."""

from harness.tools import TESSERA, FileTest, attempt

WRONG_TYPES = (
    ("i32", "llvm.sincos.f64", "double 1.0"),
    ("{double, float}", "llvm.modf.f64", "double 1.0"),
    ("{double, double}", "llvm.sincos.v2f64", "<2 x double> zeroinitializer"),
    ("{<2 x double>, <2 x double>}", "llvm.modf.f64", "double 1.0"),
    ("ptr", "llvm.ptrmask.p0.i64", "ptr null"),
    ("ptr", "llvm.ptrmask.p0.i64", "ptr null, float 1.0"),
    ("float", "llvm.convert.from.fp16.f32", "i32 0"),
    ("i32", "llvm.ssa.copy.i32", "i64 0"),
    ("i8", "llvm.smul.fix.i8", "i8 1, i8 1, i32 9"),
    ("i64", "llvm.x86.bmi.pdep.32", "i64 1, i64 1"),
    ("double", "llvm.experimental.constrained.fadd.f64", "double 1.0"),
)


class IntrinsicTest(FileTest):
    def refusal(self, result: str, name: str, args: str) -> str:
        types = ", ".join(arg.rsplit(" ", 1)[0] for arg in args.split(", "))
        module = self.write("call.ll", f"declare {result} @{name}({types})\n"
                            f"define {result} @f() {{\n  %r = call {result} @{name}({args})\n  ret {result} %r\n}}\n")
        outcome = attempt(TESSERA, "-mtriple=x86_64-linux-gnu", "-filetype=null", module)
        self.assertEqual(outcome.returncode, 1)
        return outcome.stderr.decode()

    def test_wrong_types(self) -> None:
        for result, name, args in WRONG_TYPES:
            with self.subTest(name=name, args=args):
                self.assertIn(name, self.refusal(result, name, args))

    def test_unknown_names(self) -> None:
        for name in ("llvm.", "llvm.a", "llvm.sine.f64", "llvm.zzz", "llvm.experimental.constrained.fneg.f64"):
            with self.subTest(name=name):
                self.assertIn(f"the intrinsic {name} is not supported", self.refusal("double", name, "double 1.0"))

"""cargo tessera."""

import os
import shutil
import unittest

from harness.drivers import CARGO, CC, BuildTest
from harness.tools import ROOT

FILES = {
    "Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n[dependencies]\nmacros = { path = "macros" }\n',
    "build.rs": 'fn main() { println!("cargo:rustc-env=BUILT=script"); }',
    "macros/Cargo.toml": '[package]\nname = "macros"\nedition = "2021"\n[lib]\nproc-macro = true\n',
    "macros/src/lib.rs": """
use proc_macro::TokenStream;
#[proc_macro]
pub fn twice(input: TokenStream) -> TokenStream { format!("2 * ({input})").parse().unwrap() }
""",
    "src/lib.rs": """
std::arch::global_asm!(".globl seven", "seven:", "mov eax, 7", "ret");
extern "C" { fn seven() -> u32; }

/// ```
/// assert_eq!(app::answer(3), 42);
/// let own = std::fs::read(std::env::current_exe().unwrap()).unwrap();
/// assert!(own.windows(9).any(|bytes| bytes[..2] == *b"\\0T" && bytes[2..] == *b"essera "));
/// ```
#[inline(never)]
pub fn answer(factor: u32) -> u32 {
    assert!(factor != 0);
    factor * macros::twice!(unsafe { seven() })
}

#[test]
#[should_panic]
fn rejects_zero() { answer(0); }
""",
    "src/main.rs": """
fn main() {
    let caught = std::panic::catch_unwind(|| app::answer(0)).is_err();
    println!("{} {} {caught} {:?}", env!("BUILT"), app::answer(3), std::env::var("LD_PRELOAD").ok());
}
""",
}
WIDE = """
use std::arch::x86_64::*;
#[target_feature(enable = "avx512f")]
fn wide(x: i32) -> i32 { _mm512_reduce_add_epi32(_mm512_permutexvar_epi32(_mm512_set1_epi32(x), _mm512_set1_epi32(x))) }
fn main() { println!("{}", if is_x86_feature_detected!("avx512f") { unsafe { wide(1) } } else { 16 }); }
"""
INLINED = """
mod sums { pub fn twice(x: usize) -> usize { [x, x].iter().sum() } }
fn main() { println!("{}", sums::twice(std::env::args().count())); }
"""
LIST_PASSES = "-Cllvm-args=-print-pass-numbers"
LEVEL_ONE = "CARGO_PROFILE_DEV_OPT_LEVEL=1"
NEWER_RUSTC = """#!/bin/sh
[ "$1" = -vV ] || exec rustc "$@"
rustc -vV | sed "s/^release: .*/release: 1.999.0/"
"""
STATIC_RUSTC = '#!/bin/sh\nexec env -u LD_PRELOAD rustc "$@"\n'
TESSERA = [f"PATH={CARGO.parent}{os.pathsep}{os.environ['PATH']}", "cargo", "tessera"]
THREADS = "sum 5050, 1 panic, 4 guards dropped\n"


@unittest.skipUnless(shutil.which("cargo"), "needs Rust")
class CargoTest(BuildTest):
    def copy_example(self) -> None:
        shutil.copytree(ROOT / "examples/cargo", self.directory, dirs_exist_ok=True)

    def test_builds_tests_and_debugs(self) -> None:
        for name, text in FILES.items():
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            self.write(name, text)
        for profile, folder in (("release", "release"), ("dev", "debug")):
            self.assertEqual(self.here(*TESSERA, "run", "--profile", profile), "script 42 true None\n")
            self.assert_made_by_tessera(f"target/{folder}/app")
        self.assertEqual(self.here(*TESSERA, "test").count("ok. 1 passed"), 2)
        self.assertRegex(self.messages("RUST_BACKTRACE=1", "target/debug/app"), r"app::answer\n *at ./src/lib.rs:12")
        stopped = self.here("gdb-multiarch", "-batch", "-ex", "break lib.rs:13", "-ex", "run", "-ex", "backtrace",
                            "target/debug/app")
        self.assertRegex(stopped, r"#0 +app::answer \(factor=3\).*\n#1 .*app::main")

        self.assertNotIn("Compiling", self.messages(*TESSERA, "build"))
        self.write("src/lib.rs", FILES["src/lib.rs"].replace("factor * ", "factor + "))
        self.assertEqual(self.here(*TESSERA, "run"), "script 17 true None\n")

    def test_level_one_is_tesseras(self) -> None:
        self.copy_example()
        self.assertEqual(self.here(LEVEL_ONE, *TESSERA, "run"), THREADS)
        self.write("src/main.rs", INLINED)
        cases: list[tuple[str, list[str], bool]] = [
            ("CARGO_INCREMENTAL=1", [], False), ("CARGO_INCREMENTAL=0", [], False),
            ("CARGO_PROFILE_DEV_LTO=thin", [], True), ("CARGO_INCREMENTAL=0", ["--cfg=tessera_no_optimize"], True),
            ("CARGO_INCREMENTAL=0", ["--emit=llvm-ir"], True)]
        for setting, flags, is_llvms in cases:
            with self.subTest(setting, flags=flags):
                passes = self.messages(LEVEL_ONE, setting, *TESSERA, "rustc", "--", LIST_PASSES, *flags)
                self.assertIn("Running pass", passes)
                self.assertEqual("InstCombinePass" in passes, is_llvms)
                self.assert_made_by_tessera("target/debug/threads")
                self.assertEqual(self.here("target/debug/threads"), "2\n")
                if setting == "CARGO_INCREMENTAL=0":
                    self.assertNotIn("twice", self.here("nm", "target/debug/threads"))

    def test_keeps_its_products_apart_from_cargos(self) -> None:
        self.copy_example()
        for cargo, check in ((["cargo"], self.assert_made_by_llvm), (TESSERA, self.assert_made_by_tessera)) * 2:
            self.assertEqual(self.here(*cargo, "run"), THREADS)
            check("target/debug/threads")

    def test_falls_back(self) -> None:
        self.copy_example()
        self.write("src/main.rs", WIDE)
        self.assertRegex(self.messages(*TESSERA, "build", status=101), "error: .*not supported")
        self.assertRegex(self.messages("TESSERA_FALLBACK=note", *TESSERA, "build"), "tessera: note: .*not supported")
        self.assertEqual(self.here("target/debug/threads"), "16\n")
        self.assertEqual(self.here("TESSERA_FALLBACK=quiet", LEVEL_ONE, *TESSERA, "run"), "16\n")

    def test_leaves_an_unknown_rustc_alone(self) -> None:
        self.copy_example()
        for name, script, reason in (("newer", NEWER_RUSTC, "rustc 1.999.0"), ("static", STATIC_RUSTC, "not take")):
            rustc = self.write(name, script)
            rustc.chmod(0o755)
            self.assertIn(reason, self.messages(f"RUSTC={rustc}", *TESSERA, "build"))
            self.assert_made_by_llvm("target/debug/threads")

    def test_link_time_optimisation(self) -> None:
        self.copy_example()
        for command in ([*TESSERA, "build", "--release"],
                        ["cargo", "rustc", "--release", "--", "-Clinker-plugin-lto", f"-Clinker={CC}"]):
            self.here("CARGO_PROFILE_RELEASE_LTO=fat", *command)
            self.assert_made_by_tessera("target/release/threads")
            self.assertEqual(self.here("target/release/threads"), THREADS)

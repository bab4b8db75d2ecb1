"""Every x86 instruction form: its bytes against GNU as, and its meaning against the processor."""

import os
import sys
from pathlib import Path

from harness.tools import BUILD, ROOT, FileTest

sys.path.insert(0, str(ROOT))

from gen.description import Description  # noqa: E402
from gen.prove.encodings import wrong_encodings  # noqa: E402
from gen.prove.hardware import why_untestable, wrong_meanings  # noqa: E402
from gen.prove.x86 import ASSEMBLER, X86Processor  # noqa: E402
from gen.syntax import Call  # noqa: E402

THOROUGH = bool(os.environ.get("TESSERA_THOROUGH"))
ENCODER: list[str | Path] = [BUILD / "tests" / "encode_lines", "x86_64"]


class InstructionsTest(FileTest):
    def setUp(self) -> None:
        super().setUp()
        self.x86 = Description.load("x86")

    def test_encodings_match_the_assembler(self) -> None:
        count, complaints = wrong_encodings(self.x86, ASSEMBLER, ENCODER, self.directory, rounds=12 if THOROUGH else 2)
        self.assertGreater(count, 50 * len(self.x86.forms))
        self.assertEqual(len(complaints), 0, "\n" + "\n".join(complaints))

    def test_meanings_match_the_processor(self) -> None:
        forms = [form for form in self.x86.forms if not why_untestable(self.x86, form)]
        self.assertGreater(len(forms), 0.95 * len(self.x86.forms))
        complaints = wrong_meanings(self.x86, X86Processor(), ENCODER, self.directory, forms,
                                    examples_each=4 if THOROUGH else 1, runs_each=60 if THOROUGH else 12)
        self.assertEqual(len(complaints), 0, "\n" + "\n".join(complaints))

    def test_wrong_meanings_are_noticed(self) -> None:
        forms = {form.name: form for form in self.x86.forms}
        forms["ADD_i32_rr"].meaning = forms["XOR_i32_rr"].meaning
        forms["SUB_i8_mr"].meaning = Call("=", (forms["SUB_i8_mr"].operands[0].ref, Call("-", tuple(
            operand.ref for operand in forms["SUB_i8_mr"].operands))))  # says nothing of the flags
        forms["MINS_f32_r"].meaning = forms["MAXS_f32_r"].meaning
        wrong = [forms[name] for name in ("ADD_i32_rr", "SUB_i8_mr", "MINS_f32_r")]
        self.assertEqual(len(wrong_meanings(self.x86, X86Processor(), ENCODER, self.directory, wrong, 1, 20)), 3)

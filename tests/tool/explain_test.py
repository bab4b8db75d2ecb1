"""The explorer's page, in headless Chromium."""

import html
import json
import os
import re
from pathlib import Path
from typing import Any

from gen.language.description import Description
from gen.language.instances import instances_at
from gen.prove.ledger import LEDGER, read_ledger
from gen.prove.theorems import rule_theorems
from harness.targets import TARGETS
from harness.tools import ROOT, TESSERA, FileTest, attempt, run

NAME = "</script><img src=x>&amp;\\'"
VALUES = range(20)
MODULE = f"""
define i32 @"{NAME.replace(chr(92), chr(92) + "5C")}"(ptr %p, i32 %x) {{
  %loaded = load i32, ptr %p
  %product = mul i32 %loaded, %x
  %address = ptrtoint ptr @"<b>\\22" to i32
  %r = xor i32 %product, %address
  ret i32 %r
}}
@"<b>\\22" = global i32 0
declare i32 @next()
define void @crowded(ptr %p) {{
  {" ".join(f"%v{i} = call i32 @next()" for i in VALUES)}
  {" ".join(f"store volatile i32 %v{i}, ptr %p" for i in VALUES)}
  ret void
}}
"""
DETAILS = """
@table = global [8 x i64] zeroinitializer
declare void @leave(i64)
define i64 @pair(ptr %p) {
  %a = load i64, ptr %p
  %next = getelementptr i64, ptr %p, i64 1
  %b = load i64, ptr %next
  %sum = add i64 %a, %b
  call void @leave(i64 777)
  ret i64 %sum
}
define void @loop(i64 %n, i64 %x) {
entry:
  br label %head
head:
  %i = phi i64 [12345, %entry], [%step, %head]
  %mixed = xor i64 %i, 81985529216486895
  %second = getelementptr i64, ptr @table, i64 1
  store volatile i64 %mixed, ptr %second
  %step = add i64 %i, %x
  %more = icmp ult i64 %step, %n
  br i1 %more, label %head, label %done
done:
  ret void
}
"""
OPERATIONS = "".join(f"""
  %x.{op}.{of} = load volatile {of}, ptr %p
  %c.{op}.{of} = {op} {of} %x.{op}.{of}, 7
  %r.{op}.{of} = {op} {of} %x.{op}.{of}, %c.{op}.{of}
  store volatile {of} %r.{op}.{of}, ptr %p
""" for of in ("i32", "i64") for op in "add sub or xor shl lshr ashr mul udiv sdiv srem".split()) + "ret void"
# `click` reports what the page shows once the first line that matches, in a column of a function, is clicked.
PROBE = """<script>
const column = title => all("main:not([hidden]) section").find(each => each.firstChild.firstChild.textContent == title);
const choose = name => { chooser.value = name; chooser.onchange(); };
const click = (title, pattern) => {
  all("p", column(title)).find(line => pattern.test(line.textContent + " " + line.className)).click();
  const lit = all("main:not([hidden]) section").map(
      each => [each.firstChild.firstChild.textContent, all(".lit", each).map(line => line.textContent.trim())]);
  return {...Object.fromEntries(lit), foot: all("div", footer).map(each => each.textContent)};
};
document.title = JSON.stringify((() => { SCRIPT })());
</script>"""


class ExplainTest(FileTest):
    def explain(self, *flags: str, module: str = MODULE) -> Path:
        page = self.directory / "a page.html"
        run(TESSERA, f"--explain={page}", *flags, self.write("module.ll", module))
        return page

    def probe(self, page: Path, script: str) -> Any:
        probed = self.write("probed.html", page.read_text() + PROBE.replace("SCRIPT", script))
        dom = run("chromium", "--headless", *["--no-sandbox"] * (os.geteuid() == 0), "--no-first-run", "--disable-sync",
                  "--disable-background-networking", "--disable-component-update",
                  "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1366,680",
                  f"--user-data-dir={self.directory}/profile", "--dump-dom", probed.as_uri())
        return json.loads(html.unescape(re.findall("<title>(.*?)</title>", dom)[0]))

    def test_a_click_lights_every_column_and_shows_the_rule(self) -> None:
        for target in TARGETS:
            with self.subTest(target.name):
                early, late, names, strays, cleared, spill = self.probe(self.explain(f"-mtriple={target.triple}"), """
                    const seen = [click("IR", /mul/), click("assembly", /mul|ms/),
                                  all("option").map(each => each.textContent), all("main img, main b").length];
                    choose("crowded");
                    return [...seen, [footer.textContent, all(".lit").length], click("assembly", /spill/)];""")
                self.assertEqual([title for title, lines in early.items() if not lines], [])
                self.assertLessEqual({"IR", "lower", "tiles", "select", "allocate", "assembly"}, set(early))
                self.assertRegex(" ".join(early["assembly"]), "mul|ms")
                self.assertEqual(early["IR"], ["%product = mul i32 %loaded, %x"])
                self.assertIn(late["foot"][0], early["foot"])
                self.assertRegex(late["foot"][0], r"^\w*(MUL|MS)\w* src/\S+:\d+\nProof: proved\nrule")
                self.assertEqual((names, strays, cleared), ([NAME, "crowded"], 0, ["Click a line or a node.", 0]))
                self.assertRegex("|".join(spill["IR"]), r"^%v\d+ = call i32 @next\(\)$")
                self.assertGreaterEqual(len(spill["assembly"]), 3)  # the call, the store and the load

    def test_each_instruction_shows_the_row_that_chose_it_and_that_rows_status(self) -> None:
        ledger = read_ledger(LEDGER)
        for target in (each for each in TARGETS if each.name != "thumb"):
            name = target.folder.removesuffix("_64")
            description = Description.load(name)
            rows = {(f"{Path(each.place.file).relative_to(ROOT)}:{each.place.line}", each.rule.source): each
                    for each in rule_theorems(description, name) if each.rule}
            page = self.explain(f"-mtriple={target.triple}", module=f"define void @all(ptr %p) {{{OPERATIONS}}}")
            texts = dict(re.findall(r"<pre hidden id=(r[-\d]+)><b>(.*?)</pre>", page.read_text(), re.S))
            column = page.read_text().split("<h2>select</h2>")[1].split("</section>")[0]
            lines = re.findall(r"<p class='([^']*)'[^>]*>.*?\b([A-Z]\w*)", column)
            self.assertGreater(len(lines), 100)
            for classes, form in set(lines):
                with self.subTest(target.name, form=form):
                    [cause] = re.findall(r"r\d+-\d+", classes)
                    shown, place, status, source = re.split("</b> |\nProof: |\n", html.unescape(texts[cause]), 3)
                    row = rows[place, source]
                    assert row.rule
                    made = {action.form.name for types in description.type_choices(row.rule.types)
                            for instance in instances_at(description, row.rule, types)
                            for action in instance.actions if action.form}
                    self.assertEqual((shown, status), (form, ledger[row.name][1].wording))
                    self.assertIn(form, made)

    def test_what_is_folded_merged_or_moved_keeps_its_origin(self) -> None:
        script = """
            const seen = [click("assembly", /ldp.*[[]x0|addq.*rdi/), click("IR", /^ *ret/),
                          click("assembly", /pop|ldp.*sp/), click("assembly", /777/)];
            choose("loop");
            return [...seen, click("assembly", /movabs|movk/), click("assembly", /table/), click("assembly", /12345/)];
        """
        for triple, together in (("aarch64", ["%a", "%next", "%b"]), ("x86_64", ["%next", "%b", "%sum"])):
            with self.subTest(triple):
                page = self.explain(f"-mtriple={triple}-linux-gnu", module=DETAILS)
                folded, leaving, epilogue, argument, constant, address, start = self.probe(page, script)
                self.assertEqual([line.split()[0] for line in folded["IR"]], together)
                self.assertRegex("|".join(leaving["assembly"]), r"^(mov[^|]*\|)?retq?$")
                self.assertEqual(epilogue["IR"], [])
                self.assertIn("epilogue", epilogue["foot"][0])
                self.assertEqual(argument["IR"], ["call void @leave(i64 777)"])
                self.assertEqual(constant["IR"], ["%mixed = xor i64 %i, 81985529216486895"])
                self.assertEqual([line.split()[0] for line in address["IR"]], ["%second", "store"])
                self.assertRegex("|".join(start["IR"]), r"^%i = phi[^|]*$")

    def test_a_small_window_shows_all_the_assembly_and_the_whole_width_of_the_picture(self) -> None:
        page = self.explain(module=(ROOT / "examples/primes.ll").read_text())
        cut_off, widths = self.probe(page, """
            const cutOff = all("option").flatMap(({value}) => {
              choose(value);
              const sections = all("main:not([hidden]) section:not([hidden])");
              return sections.filter(each => each.scrollWidth > each.clientWidth ||
                                             each.getBoundingClientRect().right > innerWidth).map(each => value);
            });
            const [fit, larger] = all("button", column("tiles")), picture = all("svg", column("tiles"))[0];
            return [cutOff, [fit, larger, fit].map(button => (button.click(), picture.clientWidth))];""")
        self.assertEqual(cut_off, [])
        self.assertEqual(widths[0], widths[2])
        self.assertGreater(widths[1], widths[0])

    def test_one_function_with_no_links_and_the_same_code(self) -> None:
        page = self.explain("--explain-function=crowded").read_text()
        self.assertEqual(re.findall("<option>(.*?)</option>", page), ["crowded"])
        self.assertNotRegex(page, r"\b(src|href)=|url\(")
        self.assertEqual((self.directory / "module.s").read_text(), run(TESSERA, self.directory / "module.ll", "-o=-"))

    def test_line_ends_do_not_matter(self) -> None:
        page = self.explain().read_bytes()
        (self.directory / "module.ll").write_bytes(MODULE.replace("\n", "\r\n").encode())
        run(TESSERA, f"--explain={self.directory}/again.html", self.directory / "module.ll")
        self.assertEqual((self.directory / "again.html").read_bytes(), page)

    def test_bitcode_shows_the_graph_as_its_ir(self) -> None:
        run("llvm-as", self.write("module.ll", MODULE), "-o", self.directory / "module.bc")
        run(TESSERA, f"--explain={self.directory}/page.html", self.directory / "module.bc")
        self.assertRegex(self.probe(self.directory / "page.html", 'return click("IR", /mul/);')["IR"][0], "i32 = mul")

    def test_an_unknown_function_leaves_the_page(self) -> None:
        page = self.write("page.html", "earlier")
        result = attempt(TESSERA, f"--explain={page}", "--explain-function=g", self.write("module.ll", MODULE))
        self.assertIn(b"defines no function 'g'", result.stderr)
        self.assertEqual(page.read_text(), "earlier")

"""The explorer's page, in headless Chromium."""

import html
import json
import os
import re
from pathlib import Path
from typing import Any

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
# Clicks the product in the first column, and reports what the page then shows.
PROBE = """<script>
const main = document.querySelector("main");
all("p", main).find(line => line.textContent.includes("mul")).click();
const lit = all("section", main).map(each => [each.firstChild.textContent, all(".lit", each).map(x => x.textContent)]);
const early = footer.textContent;
all("p.lit", main).pop().click();
document.title = JSON.stringify({
  lit: Object.fromEntries(lit), early, rule: footer.textContent,
  names: all("option").map(each => each.textContent),
  strays: all("img, b").length, spills: all("main:last-of-type section:last-child .spill").length,
  shown: functions.map(each => !each.hidden)});
</script>"""


class ExplainTest(FileTest):
    def explain(self, *flags: str) -> Path:
        page = self.directory / "a page.html"
        run(TESSERA, f"--explain={page}", *flags, self.write("module.ll", MODULE))
        return page

    def probe(self, page: Path) -> Any:
        probed = self.write("probed.html", page.read_text() + PROBE)
        dom = run("chromium", "--headless", *["--no-sandbox"] * (os.geteuid() == 0), "--no-first-run", "--disable-sync",
                  "--disable-background-networking", "--disable-component-update",
                  "--host-resolver-rules=MAP * ~NOTFOUND",
                  f"--user-data-dir={self.directory}/profile", "--dump-dom", probed.as_uri())
        return json.loads(html.unescape(re.findall("<title>(.*?)</title>", dom)[0]))

    def test_a_click_lights_every_column_and_shows_the_rule(self) -> None:
        for target in TARGETS:
            with self.subTest(target.name):
                shown = self.probe(self.explain(f"-mtriple={target.triple}"))
                self.assertEqual([title for title, lines in shown["lit"].items() if not lines], [])
                self.assertLessEqual({"IR", "lower", "tiles", "select", "allocate", "assembly"}, set(shown["lit"]))
                self.assertRegex(" ".join(shown["lit"]["assembly"]), "mul|ms")
                self.assertEqual(shown["lit"]["IR"], ["  %product = mul i32 %loaded, %x"])
                self.assertIn(shown["rule"], shown["early"])
                place, proof, text = shown["rule"].split("\n", 2)
                file, line = place.split(":")
                self.assertIn(text.splitlines()[0], (ROOT / file).read_text().splitlines()[int(line) - 1])
                self.assertEqual(proof, "Proof: proved")
                self.assertEqual((shown["names"], shown["strays"], shown["shown"]),
                                 ([NAME, "crowded"], 0, [True, False]))
                self.assertGreater(shown["spills"], 5)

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
        self.assertRegex(self.probe(self.directory / "page.html")["lit"]["IR"][0], "i32 = mul")

    def test_an_unknown_function_leaves_the_page(self) -> None:
        page = self.write("page.html", "earlier")
        result = attempt(TESSERA, f"--explain={page}", "--explain-function=g", self.write("module.ll", MODULE))
        self.assertIn(b"defines no function 'g'", result.stderr)
        self.assertEqual(page.read_text(), "earlier")

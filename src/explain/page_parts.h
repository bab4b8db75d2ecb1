// The page's style and script. An item's classes v, t and r give its value, tile and rule; zero is none.
#pragma once

#include <string_view>

namespace tessera::explain {

inline constexpr std::string_view kStyle = R"(
body { margin: 0; height: 100vh; display: flex; flex-direction: column; font: 14px sans-serif; }
header { display: flex; gap: 1em; align-items: center; padding: .5em; background: #eee; }
select { max-width: 30em; }
label { margin-right: .7em; white-space: nowrap; }
main { flex: 1; display: flex; min-height: 0; overflow-x: auto; }
[hidden] { display: none; }
section { flex: 1 1 auto; min-width: 16em; overflow: auto; border-right: 1px solid #ccc; }
h2 { position: sticky; top: 0; left: 0; margin: 0; padding: .3em .6em; font-size: 1em; background: #f7f7f7; }
p { margin: 0; padding: 0 .5em 0 .2em; font: 12px/1.4 monospace; white-space: pre; border-left: 6px solid; }
svg { margin: .5em; }
.item { cursor: pointer; }
p.lit { background: #ffec70; }
.lit polygon { stroke: #d40; stroke-width: 3; }
p.spill::after { content: "spill"; margin-left: 1em; padding: 0 .3em; color: white; background: #c33; }
footer { height: 6em; padding: .5em; overflow: auto; font-family: monospace; white-space: pre-wrap; background: #eee; }
)";

inline constexpr std::string_view kScript = R"(
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [chooser, nav, footer] = ["select", "nav", "footer"].map(name => document.querySelector(name));
const functions = all("main");

chooser.onchange = () => functions.forEach((main, index) => main.hidden = index != chooser.selectedIndex);
chooser.onchange();

functions.slice(0, 1).flatMap(main => all("h2", main)).forEach(({textContent: title}, index) => {
  const box = Object.assign(document.createElement("input"), {type: "checkbox"});
  box.checked = ["IR", "tiles", "select", "allocate", "assembly"].includes(title);
  box.onchange = () => functions.forEach(main => main.children[index].hidden = !box.checked);
  box.onchange();
  nav.appendChild(document.createElement("label")).append(box, title);
});

document.onclick = ({target}) => {
  const item = target.closest(".item");
  if (!item) return;
  const named = (letter, each) => [...each.classList].find(name => new RegExp(`^${letter}[1-9]`).test(name));
  const [value, tile] = ["v", "t"].map(letter => named(letter, item));
  all(".lit").forEach(each => each.classList.remove("lit"));
  item.classList.add("lit");
  // A value that was folded has no instruction of its own, so its tile stands for it.
  const tiles = all(`.${value}`, item.closest("main")).map(each => named("t", each));
  for (const section of item.closest("main").children) {
    const own = all(`.${value}`, section);
    const found = own.length ? own : all(`.${tile ?? tiles.find(Boolean)}`, section);
    found.forEach(each => each.classList.add("lit"));
    if (!section.contains(item)) found[0]?.scrollIntoView({block: "center", inline: "nearest"});
  }
  // Before selection a line has no rule of its own, and shows those of what it became.
  const isEarly = !tile && !named("r", item) && !item.classList.contains("spill");
  const rules = new Set((isEarly ? all(".lit") : [item]).map(each => named("r", each)).filter(Boolean));
  footer.textContent = [...rules].map(rule => document.getElementById(rule).textContent).join("\n\n") ||
      (item.classList.contains("spill") ? "The register allocator keeps a value in the frame here."
                                        : "No selection rule chose this line.");
};
)";

}  // namespace tessera::explain

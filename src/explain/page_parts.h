// The page's style and script. An item has a class for each of its links: v for a value, t for a tile, r for a rule and
// n for a note. The last two are the ids of their texts. tessera-validate appends the verdicts, after the script.
#pragma once

#include <string_view>

namespace tessera::explain {

inline constexpr std::string_view kStyle = R"(
body { margin: 0; height: 100vh; display: flex; flex-direction: column; font: 14px sans-serif; }
header { display: flex; gap: 1em; align-items: center; padding: .5em; background: #eee; }
select { max-width: 20em; }
label { display: inline-block; margin-right: .7em; }
main { flex: 1; display: flex; min-height: 0; overflow-x: auto; }
[hidden] { display: none; }
section { flex: 3 1 0; min-width: 13em; overflow: auto; scrollbar-gutter: stable; scrollbar-width: thin;
          border-left: 1px solid #ccc; background: white; }
section.picture { flex-grow: 4; }
section:last-child { flex: 0 0 auto; max-width: 30vw; position: sticky; right: 0; }
h2 { position: sticky; top: 0; left: 0; margin: 0; padding: .3em .6em; font-size: 1em; background: #f7f7f7; }
h2 button { float: right; margin-left: .3em; font-size: 11px; }
p { margin: 0; padding: 0 .5em 0 4ch; text-indent: -3.7ch; font: 12px/1.4 monospace; white-space: pre-wrap;
    overflow-wrap: anywhere; border-left: 6px solid; }
svg { display: block; margin: auto; height: auto; }
.item { cursor: pointer; }
p.lit { background: #ffec70; }
.lit polygon { stroke: #d40; stroke-width: 3; }
p.spill::after { content: "spill"; margin-left: 1em; padding: 0 .3em; color: white; background: #c33; }
footer { flex: none; height: 6.5em; display: flex; flex-wrap: wrap; gap: .5em 3em; padding: .5em; overflow: auto;
         font: 12px monospace; background: #eee; }
footer div { white-space: pre-wrap; }
)";

inline constexpr std::string_view kScript = R"(
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [chooser, nav, footer] = ["select", "nav", "footer"].map(name => document.querySelector(name));
const functions = all("main");
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const links = (letters, item) => [...item.classList].filter(name => new RegExp(`^[${letters}][0-9]`).test(name));
const unlight = () => all(".lit").forEach(each => each.classList.remove("lit"));

chooser.onchange = () => {
  functions.forEach((main, index) => main.hidden = index != chooser.selectedIndex);
  unlight();
  const verdict = all(".verdict").find(each => each.title == chooser.selectedOptions[0].textContent);
  footer.replaceChildren(make("div", {textContent: "Click a line or a node."}));
  if (verdict) footer.prepend(make("div", {textContent: verdict.textContent}));
};
chooser.onchange();
window.onload = chooser.onchange;

functions.slice(0, 1).flatMap(main => all("h2", main)).forEach(({textContent: title}, index) => {
  const box = make("input", {type: "checkbox"});
  box.checked = ["IR", "tiles", "select", "assembly"].includes(title);
  box.onchange = () => functions.forEach(main => main.children[index].hidden = !box.checked);
  box.onchange();
  nav.appendChild(make("label")).append(box, title);
});

// A picture starts as wide as its column, unless it is smaller.
for (const picture of all("svg")) {
  const fit = () => picture.style.width = `min(100%, ${picture.getAttribute("width")})`;
  const zoom = factor => () => picture.style.width = `${picture.clientWidth * factor}px`;
  for (const [textContent, onclick] of [["fit", fit], ["+", zoom(1.5)], ["\u2212", zoom(1 / 1.5)]])
    picture.previousElementSibling.append(make("button", {textContent, onclick}));
  fit();
}

document.onclick = ({target}) => {
  const item = target.closest(".item");
  if (!item) return;
  unlight();
  const home = item.closest("section"), main = home.parentElement;
  // An instruction leads to its tile, which may be less than its value became. An argument has only a tile.
  const followsTiles = home.matches(".code") || links("v", item).length == 0;
  for (const section of main.children) {
    const names = links(followsTiles && !section.matches(".graph") ? "t" : "v", item);
    const found = names.length ? all(names.map(name => `.${name}`).join(), section) : [];
    found.forEach(each => each.classList.add("lit"));
    if (section != home) found[0]?.scrollIntoView({block: "center", inline: "nearest"});
  }
  item.classList.add("lit");
  // Before selection a line has no rule of its own, and shows those of what it became.
  const became = home.matches(".graph") ? all(".code .lit", main).flatMap(each => links("r", each)) : [];
  const texts = [...new Set([...links("rn", item), ...became])].map(id => document.getElementById(id).innerHTML);
  footer.replaceChildren(...texts.map(innerHTML => make("div", {innerHTML})));
  if (texts.length == 0) footer.textContent = "No selection rule chose this line.";
};
)";

}  // namespace tessera::explain

"use strict";
const byTopic = (selector) =>
  new Map([...document.querySelectorAll(selector)].map((element) => [element.dataset.topic, element]));
const items = byTopic(".tree li");
const panels = byTopic(".panels article");
const search = document.getElementById("search");
const toggles = [...document.querySelectorAll(".toggle")];
let openBeforeSearch = null;

const lineOf = (item) => item.firstElementChild;
const isOpen = (toggle) => toggle.getAttribute("aria-expanded") === "true";
const setOpen = (toggle, open) => toggle.setAttribute("aria-expanded", open);
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function reveal(item) {
  item.hidden = false;
  const parent = item.parentElement.closest("li");
  if (parent) {
    setOpen(lineOf(parent).querySelector(".toggle"), true);
    reveal(parent);
  }
}

function select(topic) {
  for (const [name, item] of items) {
    lineOf(item).classList.toggle("selected", name === topic);
    panels.get(name).hidden = name !== topic;
  }
  reveal(items.get(topic));
  panels.get(topic).parentElement.scrollTop = 0;
}

function followLink() {
  const topic = location.hash.slice(1);
  if (!items.has(topic)) return;
  select(topic);
  const sideBySide = getComputedStyle(panels.get(topic).parentElement).position === "sticky";
  (sideBySide ? lineOf(items.get(topic)) : panels.get(topic)).scrollIntoView({ block: "nearest" });
}

// A topic matches if each term is its id or part of one of its words. Its ancestors stay, dimmed.
function filter() {
  const terms = folded(search.value).split(/\s+/).filter(Boolean);
  if (terms.length) openBeforeSearch ??= toggles.map(isOpen);
  const matches = [];
  for (const [name, item] of items) {
    const words = [...lineOf(item).querySelectorAll("bdi")];
    const texts = words.map((word) => folded(word.textContent));
    words.forEach((word, i) => word.classList.toggle("hit", terms.some((term) => texts[i].includes(term))));
    const isMatch = terms.every((term) => term === folded(name) || texts.some((text) => text.includes(term)));
    item.hidden = !isMatch;
    lineOf(item).classList.toggle("context", !isMatch);
    if (isMatch) matches.push(item);
  }
  if (terms.length) {
    matches.forEach(reveal);
  } else if (openBeforeSearch) {
    toggles.forEach((toggle, i) => setOpen(toggle, openBeforeSearch[i]));
    openBeforeSearch = null;
  }
  document.getElementById("found").textContent = terms.length ? `${matches.length} of ${items.size} topics` : "";
}

for (const toggle of toggles) toggle.addEventListener("click", () => setOpen(toggle, !isOpen(toggle)));
document.getElementById("expand").addEventListener("click", () => toggles.forEach((t) => setOpen(t, true)));
document.getElementById("collapse").addEventListener("click", () => toggles.forEach((t, i) => setOpen(t, i === 0)));
search.addEventListener("input", filter);
window.addEventListener("hashchange", followLink);
// A link to the topic already in the address changes no hash.
document.addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) followLink();
});
select("root");
followLink();

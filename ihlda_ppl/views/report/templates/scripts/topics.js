// The list of topics and the panel beside it. The address alone decides which topic is open.
const byId = (id) => document.getElementById(id);
const tree = byId("tree"), results = byId("results"), panels = byId("panels"), search = byId("search");
const links = new Map([...tree.querySelectorAll("a")].map((link) => [link.hash.slice(1).toLowerCase(), link]));
const toggles = [...tree.querySelectorAll(".toggle")];
let openPanel = byId("guide");

const setOpen = (toggle, open) => toggle.setAttribute("aria-expanded", open);
const listed = () => [...(results.hidden ? tree : results).querySelectorAll("a")].filter((link) => link.offsetParent);
const currentLine = () => (results.hidden ? tree : results).querySelector("[aria-current]");

function reveal(link) {
  for (let list = link.closest("ul"); list !== tree; list = list.parentElement.closest("ul")) {
    setOpen(list.previousElementSibling.querySelector(".toggle"), true);
  }
}

function markCurrent() {
  for (const link of [...links.values(), ...results.querySelectorAll("a")]) {
    link.ariaCurrent = link.getAttribute("href") === `#${openPanel.id}` ? "true" : null;
  }
}

function show(panel) {
  openPanel.hidden = true;
  openPanel = panel;
  panel.hidden = false;
  panels.scrollTop = 0;
  markCurrent();
}

// Side by side, both the line and the whole panel come into view. On a phone the panel lies below the list.
function goToPanel() {
  const beside = getComputedStyle(panels).position === "sticky";
  if (beside) currentLine()?.scrollIntoView({ block: "nearest" });
  panels.scrollIntoView({ block: beside ? "nearest" : "start" });
  openPanel.querySelector("h3").focus({ preventScroll: true });
}

function goToList() {
  const line = currentLine() ?? search;
  if (tree.contains(line)) reveal(line);
  line.focus({ preventScroll: true });
  line.scrollIntoView({ block: getComputedStyle(panels).position === "sticky" ? "nearest" : "center" });
}

function followAddress() {
  const wanted = new URLSearchParams(`id=${location.hash.slice(1)}`).get("id").trim();
  const link = links.get(wanted.toLowerCase());
  const isMissing = Boolean(wanted) && !link && !byId(wanted);
  byId("missing").hidden = !isMissing;
  byId("missing").textContent = `No such topic: “${wanted}” is not in this report.`;
  if (link) reveal(link);
  show(byId(link ? link.hash.slice(1) : "guide"));
  if (link || isMissing) goToPanel();
}

window.addEventListener("hashchange", followAddress);
// A browser that has just loaded the page scrolls to the address by itself, and must go first.
window.addEventListener("load", () => setTimeout(followAddress));

document.addEventListener("click", ({ target }) => {
  const toggle = target.closest(".toggle");
  if (toggle) setOpen(toggle, toggle.getAttribute("aria-expanded") === "false");
  if (target.matches("#expand, #collapse")) toggles.forEach((each) => setOpen(each, target.id === "expand"));
  if (target.matches(".back")) goToList();
  // A link to the address that is already shown changes nothing by itself.
  if (target.closest("a")?.hash === location.hash) setTimeout(followAddress);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const toggle = target.closest(".line")?.querySelector(".toggle");
  if (key === "/" && target !== search) {
    search.focus();
  } else if (key === "Escape" && panels.contains(target)) {
    goToList();
  } else if (key === "Enter" && target === search && !results.hidden) {
    listed()[0]?.click();
  } else if (step && (target === search || target.matches(".line > a"))) {
    const stops = [search, ...listed()];
    stops[stops.indexOf(target) + step]?.focus();
  } else if (toggle && (key === "ArrowLeft" || key === "ArrowRight")) {
    setOpen(toggle, key === "ArrowRight");
  } else {
    return;
  }
  event.preventDefault();
});

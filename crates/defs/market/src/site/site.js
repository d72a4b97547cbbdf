// The pages work without this script. It adds search, the site's own address and copying.
"use strict";

const site = new URL(".", document.currentScript.src).href.replace(/\/$/, "");
if (site.startsWith("http")) {
  for (const blank of document.querySelectorAll("[data-address]")) blank.textContent = site;
}

for (const button of document.querySelectorAll(".command button")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(button.previousElementSibling.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(button.previousElementSibling);
    }
  });
}

function words(text) {
  const plain = text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  return plain.match(/[\p{L}\p{N}]+/gu) ?? [];
}

// A word also matches while it is being typed, and with another ending.
function has(all, word) {
  const stem = word.slice(0, Math.max(4, word.length - 3));
  return all.some((known) => known.startsWith(stem));
}

// Ranks the items. A rare word counts for more than a usual one, and a word in the name counts
// three times.
function rank(items, query) {
  const scores = new Map();
  for (const word of new Set(words(query))) {
    const holders = items.filter((item) => has(item.name, word) || has(item.description, word));
    const rarity = Math.log(1 + items.length / holders.length);
    for (const item of holders) {
      scores.set(item, (scores.get(item) ?? 0) + rarity * (has(item.name, word) ? 3 : 1));
    }
  }
  return [...scores].toSorted((a, b) => b[1] - a[1]).map(([item]) => item);
}

function offerSearch(form) {
  const list = document.querySelector("#artifacts");
  const items = [...list.children].map((row) => ({
    row,
    name: words(row.querySelector("h2").textContent),
    description: words(row.querySelector("p").textContent),
  }));
  const { q, kind } = form.elements;
  const show = () => {
    const ranked = q.value.trim() ? rank(items, q.value) : items;
    const found = ranked.filter(({ row }) => !kind.value || row.dataset.kind === kind.value);
    const rows = document.createDocumentFragment();
    for (const { row } of found) rows.append(row);
    list.replaceChildren(rows);
    const [some, all] = [found, items].map(({ length }) => length.toLocaleString("en"));
    const count = found.length === items.length ? `${all} in all` : `${some} of ${all}`;
    document.querySelector("#count").textContent = found.length ? count : "Nothing matches.";
  };
  const asked = new URLSearchParams(location.search);
  q.value = asked.get("q") ?? "";
  kind.value = ["skill", "agent"].find((known) => known === asked.get("kind")) ?? "";
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    show();
    const filled = [...new FormData(form)].filter(([, value]) => value);
    history.replaceState(
      null,
      "",
      filled.length ? `?${new URLSearchParams(filled)}` : location.pathname,
    );
  });
  form.hidden = false;
  if (q.value || kind.value) show();
}

const form = document.querySelector("form");
if (form) offerSearch(form);

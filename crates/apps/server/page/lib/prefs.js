// Language and theme, which follow the browser until someone chooses.
import { forBrowser } from "./saved.js";
import { Cell } from "./ui.js";

/** @typedef {{language: string, theme: string}} Prefs */

/** @type {Cell<Prefs>} */
export const prefs = new Cell({ language: "auto", theme: "auto", ...forBrowser.get("prefs") });

export function language() {
  const wanted = [prefs.value.language, ...navigator.languages].map((tag) => tag.split("-")[0]);
  return wanted.find((tag) => tag === "en" || tag === "es") ?? "en";
}

export function applyPrefs() {
  document.documentElement.lang = language();
  document.documentElement.dataset.theme = prefs.value.theme;
}

/** @param {Partial<Prefs>} change */
export function choose(change) {
  prefs.set({ ...prefs.value, ...change });
  forBrowser.set("prefs", prefs.value);
  applyPrefs();
}

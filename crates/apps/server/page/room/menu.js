// The composer's `@` and `/` menus.
import { get, path } from "../lib/api.js";
import { tokens } from "../lib/format.js";
import { language } from "../lib/prefs.js";
import { html, useEffect, useElement } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Avatar } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";

/** @type {Map<string, import("../lib/words.js").Phrase>} */
const VERBS = new Map([
  ["rename", "Rename the room"],
  ["invite", "Invite a person or an agent"],
  ["leave", "Leave the room"],
  ["detach", "Remove an attachment"],
  ["context", "Show what each agent holds"],
  ["compact", "Summarize the history to free context"],
  ["fork", "Fork the room"],
  ["export", "Export the thread"],
  ["stop", "Stop an agent"],
  ["watch", "Wake an agent when a device prints something"],
  ["voice", "Speak instead of typing"],
]);

/**
 * The word before the caret, if it opens a menu: `@` anywhere, `/` only at the start.
 * @type {(text: string, caret: number) => string}
 */
export const wordAt = (text, caret) =>
  /^\/\S*$|(?<=^|[\s(])@(?:"[^"\n]*|[^\s"]*)$/.exec(text.slice(0, caret))?.[0] ?? "";

/** @type {(room: string, word: string) => Promise<{word: string, entries: MenuEntry[]}>} */
export const lookUp = async (room, word) => ({
  word,
  entries: word ? (await get(path`/rooms/${room}/menu?q=${word}`)).entries : [],
});

/** @param {MenuEntry} entry */
function about({ kind, name, about: text }) {
  const phrase = kind === "verb" && language() !== "en" && VERBS.get(name.replace(/^\//, ""));
  return phrase ? t(phrase) : text;
}

/** @param {{entries: MenuEntry[], active: number, onPick: (entry: MenuEntry) => void}} props */
export function Menu({ entries, active, onPick }) {
  const list = useElement();
  useEffect(
    () => list.current?.children[active]?.scrollIntoView({ block: "nearest" }),
    [active, entries],
  );

  /** @type {(entry: MenuEntry, index: number) => import("../lib/ui.js").Children} */
  function draw(entry, index) {
    const { kind, name, hint, is_here } = entry;
    const isSomeone = kind === "person" || kind === "agent";
    return html`<li
      id="option-${index}"
      role="option"
      aria-selected=${index === active}
      onClick=${() => onPick(entry)}
    >
      ${isSomeone ? html`<${Avatar} name=${name} kind=${kind} />` : html`<${Icon} name=${kind} />`}
      <b>${name}</b>
      ${hint && html`<code class="hint">${hint}</code>`}
      <span class="clip hint about">${about(entry)}</span>
      ${!!entry.tokens && html`<span class="figure">${tokens(entry.tokens)}</span>`}
      ${isSomeone && !is_here && html`<span class="figure">${t("not in the room")}</span>`}
      <span class=${is_here && kind !== "verb" ? "tag is-accent" : "tag"}>${term(kind)}</span>
    </li>`;
  }

  // A press must not take the focus from the text.
  return html`<div class="menu" onMouseDown=${(event) => event.preventDefault()}>
    <ul ref=${list} id="menu" role="listbox" tabindex="0" aria-label=${t("Suggestions")}>
      ${entries.map(draw)}
    </ul>
    <p class="keys" aria-hidden="true">
      <span><kbd>↑</kbd><kbd>↓</kbd>${t("choose")}</span>
      <span><kbd>Tab</kbd>${t("complete")}</span>
      <span><kbd>Esc</kbd>${t("close")}</span>
    </p>
  </div>`;
}

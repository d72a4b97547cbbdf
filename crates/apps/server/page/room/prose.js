// A message's text, with its mentions marked.
import { me } from "../lib/api.js";
import { classes, html } from "../lib/ui.js";
import { Markdown } from "../parts/markdown.js";

const MENTION = /((?<![\w@/])@[\w./:-]*[\w/])/;

/** @param {HTMLElement} root */
function textNodes(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
  return nodes;
}

/** @param {Text} node */
function markMentions(node) {
  const parts = node.data.split(MENTION);
  if (parts.length === 1 || node.parentElement?.closest("code, a")) return;
  const mark = (/** @type {string} */ textContent) =>
    Object.assign(document.createElement("span"), {
      className: classes("mention", textContent === `@${me.value?.name}` && "is-me"),
      textContent,
    });
  node.replaceWith(...parts.map((part, index) => (index % 2 ? mark(part) : part)));
}

/** @param {{message: Logged<"message">}} props */
export function Prose({ message }) {
  /** @param {HTMLElement} root */
  function adorn(root) {
    const nodes = textNodes(root);
    // The verdict has its own badge.
    if (message.verdict && nodes[0]?.data.trim().split("\n")[0] === message.verdict) {
      nodes[0].data = nodes[0].data.replace(message.verdict, "").trimStart();
    }
    nodes.forEach(markMentions);
  }
  return html`<${Markdown}
    safe=${message.html}
    class=${classes(message.is_aside && "is-aside")}
    adorn=${adorn}
  />`;
}

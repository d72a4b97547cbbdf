// Which parts of a reply are read aloud, and in which language. The terminal has the same rules.

/** Inline code like this is a name, without which its sentence makes no sense. */
const NAME = /^[\p{L}\p{N}_.-]{1,32}(\(\))?$/u;
const SPANISH = new Set(
  "el la los las de del que y en un una es por para con se lo esta ya hola hecho".split(" "),
);
const ENGLISH = new Set(
  "the of and to in is it that for with this are you i was not hello done".split(" "),
);

/** @param {Node} node @returns {string} */
function proseOf(node) {
  const tag = node.nodeName.toLowerCase();
  const text = node.textContent ?? "";
  if (node instanceof Text) return text.replace(/\s+/g, " ");
  if (tag === "pre" || tag === "del") return "\n";
  if (tag === "code") return NAME.test(text) ? text.replace(/[_()]/g, " ") : " ";
  const inner = [...node.childNodes].map(proseOf).join("");
  if (tag === "td" || tag === "th") return `${inner}, `;
  return /^(p|h\d|li|tr|br|blockquote)$/.test(tag) ? `\n${inner}\n` : inner;
}

/**
 * Splits a reply into sentences, as some voices give up on a long text. Code, markup and addresses
 * are left out.
 * @param {string} safe A message's HTML.
 */
export const sentencesOf = (safe) =>
  proseOf(new DOMParser().parseFromString(safe, "text/html").body)
    .replace(/<\/?[a-z][^<>\n]*>|\S+:\/\/\S*/gi, " ")
    .split(/\n|(?<=[.!?…])\s/)
    .map((sentence) =>
      sentence
        .replace(/\s+/g, " ")
        .replace(/ (?=[,.](\s|$))/g, "")
        .replace(/,\s*$/, "")
        .trim(),
    )
    .filter((sentence) => /[\p{L}\p{N}]/u.test(sentence));

/** Guesses a text's language by the commonest words of each. @param {string} text */
export function languageOf(text) {
  const words = text.toLowerCase().match(/\p{L}+/gu) ?? [];
  const count = (/** @type {Set<string>} */ common) =>
    words.filter((word) => common.has(word)).length;
  const marks = text.match(/[¿¡ñáíóú]/g)?.length ?? 0;
  return count(SPANISH) + marks > count(ENGLISH) ? "es" : "en";
}

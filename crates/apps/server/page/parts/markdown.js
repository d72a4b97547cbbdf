// Shows rendered Markdown. This is the page's only use of innerHTML, and it takes only the `html`
// that the server made.
import { classes, html, useElement, useLayoutEffect } from "../lib/ui.js";

/** @param {{safe: string, class?: string, adorn?: (root: HTMLElement) => void}} props */
export function Markdown({ safe, class: extra, adorn }) {
  const root = useElement();
  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (root.current);
    element.innerHTML = safe;
    adorn?.(element);
    for (const link of element.querySelectorAll("a")) {
      Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
    }
    for (const wide of element.querySelectorAll("pre, table")) wide.setAttribute("tabindex", "0");
    // A writer's headings may start at any level and skip some, and neither may break the page's
    // outline.
    for (const heading of element.querySelectorAll("h3, h4, h5, h6")) {
      heading.setAttribute("aria-level", "2");
    }
  }, [safe]);
  return html`<div ref=${root} class=${classes("prose", extra)}></div>`;
}

// One modal dialog at a time. The browser traps the focus, and gives it back on closing.
import { explain } from "../lib/api.js";
import { Cell, classes, html, submitted, useLayoutEffect, useRef, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { IconButton, ticked } from "./bits.js";

/** @typedef {import("../lib/ui.js").Children} Children */
/** @typedef {{id: number, title: string, body: Children, isWide: boolean}} Shown */

const shown = new Cell(/** @type {Shown | null} */ (null));
let serial = 0;

/**
 * @param {string} title
 * @param {Children} body
 */
export const openDialog = (title, body, isWide = false) =>
  shown.set({ id: serial++, title, body, isWide });

export function closeDialog() {
  document.querySelector("dialog")?.close();
  shown.set(null);
}

/** @param {Shown} props */
function Modal({ id, title, body, isWide }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return html`<dialog
    ref=${dialog}
    class=${classes(isWide && "is-wide")}
    aria-labelledby="dialog-title"
    onClose=${() => shown.value?.id === id && shown.set(null)}
  >
    <h2 id="dialog-title">${title}</h2>
    ${body}
    <${IconButton} class="dialog-close" icon="close" label=${t("Close")} onClick=${closeDialog} />
  </dialog>`;
}

export function Dialogs() {
  const dialog = shown.use();
  return dialog && html`<${Modal} key=${dialog.id} ...${dialog} />`;
}

/**
 * A dialog's form. It closes when `onSubmit` succeeds, unless that opened another dialog.
 * @param {object} props
 * @param {string} props.action
 * @param {boolean} [props.isDanger]
 * @param {boolean} [props.isBlocked]
 * @param {(fields: Record<string, string>, form: HTMLFormElement) => Promise<unknown>} props.onSubmit
 * @param {Children} props.children
 */
export function DialogForm({ action, isDanger, isBlocked, onSubmit, children }) {
  const [state, setState] = useState({ isBusy: false, problem: "" });
  const submit = submitted(async (fields, form) => {
    if (state.isBusy || isBlocked) return;
    const dialog = shown.value;
    setState({ isBusy: true, problem: "" });
    try {
      await onSubmit(fields, form);
      if (shown.value === dialog) closeDialog();
    } catch (error) {
      setState({ isBusy: false, problem: explain(error) });
    }
  });
  return html`<form class="stack" onSubmit=${submit}>
    ${children} ${
      state.problem &&
      html`<p class="problem" role="alert">
        ${ticked(state.problem)}
      </p>`
    }
    <div class="actions">
      <button type="button" class="button" onClick=${closeDialog}>${t("Cancel")}</button>
      <button
        class=${classes("button", isDanger ? "danger" : "primary")}
        aria-disabled=${state.isBusy || isBlocked}
      >
        ${action}
      </button>
    </div>
  </form>`;
}

/**
 * Asks before something that cannot be undone.
 * @param {{title: string, text: string, action: string}} words
 * @param {() => Promise<unknown>} work
 */
export const confirmThen = ({ title, text, action }, work) =>
  openDialog(
    title,
    html`<${DialogForm} action=${action} isDanger onSubmit=${work}><p>${text}</p><//>`,
  );

// Adding, forking, updating and publishing. Nothing changes before its preview has been shown.
import { call, path } from "../lib/api.js";
import { list } from "../lib/format.js";
import { go } from "../lib/route.js";
import { classes, html, useLoad, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Field, Lines, Waiting } from "../parts/bits.js";
import { DialogForm, openDialog } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { toast } from "../parts/toasts.js";
import { Planned } from "./review.js";
import { itemLink, refreshLibrary, libraryState } from "./contents.js";

/** @typedef {import("../lib/words.js").Phrase} Phrase */
/** @typedef {"add" | "fork" | "update" | "publish"} Verb */

/** @type {Record<Verb, {icon: string, action: Phrase, title: Phrase, done: Phrase}>} */
const VERBS = {
  add: { icon: "plus", action: "Add", title: "Add {name}", done: "Added {name}." },
  fork: { icon: "fork", action: "Fork", title: "Fork {name}", done: "Forked {name}." },
  update: { icon: "download", action: "Update", title: "Update {name}", done: "Updated {name}." },
  publish: { icon: "send", action: "Publish", title: "Publish {name}", done: "Published {name}." },
};

/** @param {Preview} preview */
const news = ({ changes }) => changes.filter(({ outcome }) => outcome !== "unchanged");

/** @param {{verb: Verb, start: Order}} props */
function Ordering({ verb, start }) {
  const [order, setOrder] = useState(start);
  /** @type {(apply: boolean) => Promise<Preview>} */
  const place = (apply) =>
    call("POST", path`/library/${verb}`, {
      ...order,
      rename: (order.rename !== order.name && order.rename) || undefined,
      apply,
    });
  const shown = useLoad(
    async () => ({ order, ...(await place(false)) }),
    [order],
    order === start ? 0 : 400,
  );
  const preview = shown.data;

  async function apply() {
    const result = await place(true);
    const made = news(result);
    await refreshLibrary();
    if (!made.length) {
      throw new Error(result.refused.join("\n") || t("There is nothing to change."));
    }
    toast(t(VERBS[verb].done, { name: list(made.map(({ name }) => name)) }));
    if (verb === "fork") go(itemLink("read", made[0]));
  }

  return html`<${DialogForm}
    action=${t(VERBS[verb].action)}
    isBlocked=${preview?.order !== order || !news(preview).length}
    onSubmit=${apply}
  >
    ${
      verb === "fork" &&
      html`<p class="hint">
        ${t("A fork is your own copy: you can edit it, and it gets no updates.")}
      </p>`
    }
    ${
      verb === "fork" &&
      order.kind !== "plugin" &&
      html`<${Field} label=${t("Name of your copy")}>
        <input
          value=${order.rename ?? order.name}
          maxlength="64"
          autocomplete="off"
          autocapitalize="none"
          onInput=${(event) => setOrder({ ...order, rename: event.target.value.trim() })}
        />
      <//>`
    }
    ${
      verb === "publish" &&
      html`
        <${Field} label=${t("Marketplace")}>
          <select
            value=${order.marketplace}
            onChange=${(event) => setOrder({ ...order, marketplace: event.target.value })}
          >
            ${libraryState.value.library?.marketplaces.map(
              (name) => html`<option value=${name}>${name}</option>`,
            )}
          </select>
        <//>
        <p class="hint">
          ${t(
            "Everyone who reads that marketplace can have it, and a published version never changes.",
          )}
        </p>
      `
    }
    ${
      preview
        ? html`
          <${Lines} isError title=${t("Refused")} lines=${preview.refused} />
          <${Lines} title=${t("Warnings")} lines=${preview.warnings} />
          ${
            !news(preview).length &&
            !preview.refused.length &&
            html`<p role="status">${t("There is nothing to change.")}</p>`
          }
          ${preview.changes.map(
            (change) => html`<${Planned} key="${change.kind} ${change.name}" change=${change} />`,
          )}
        `
        : html`<${Waiting} ...${shown} />`
    }
  <//>`;
}

/** @param {{verb: Verb, order: Order, class?: string}} props */
export function OrderButton({ verb, order, class: extra }) {
  const { icon, action, title } = VERBS[verb];
  const label = t(title, { name: order.name });
  const open = () => openDialog(label, html`<${Ordering} verb=${verb} start=${order} />`, true);
  return html`<button
    type="button"
    class=${classes("button", extra)}
    aria-label=${label}
    onClick=${open}
  >
    <${Icon} name=${icon} />${t(action)}
  </button>`;
}

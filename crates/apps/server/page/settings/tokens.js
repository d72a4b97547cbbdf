// The signed-in person's API tokens and browser sessions.
import { call, get, path } from "../lib/api.js";
import { moment } from "../lib/format.js";
import { html, useLoad } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Field, Secret, Waiting } from "../parts/bits.js";
import { confirmThen, DialogForm, openDialog } from "../parts/dialog.js";
import { Row, Section } from "./section.js";

/** @param {() => void} reload */
function newToken(reload) {
  /** @param {Record<string, string>} fields */
  async function create({ label, days }) {
    const { token } = await call("POST", path`/tokens`, { label, days: Number(days) });
    reload();
    openDialog(label, html`<${Secret} label=${t("Token")} value=${token} />`);
  }
  openDialog(
    t("New token"),
    html`<${DialogForm} action=${t("Create")} onSubmit=${create}>
      <${Field} label=${t("What it is for")}><input name="label" required autocomplete="off" /><//>
      <${Field} label=${t("Expires in")}>
        <select name="days">
          ${[7, 30, 90, 365].map(
            (count) =>
              html`<option value=${count} selected=${count === 90}>
                ${t("{count} days", { count })}
              </option>`,
          )}
        </select>
      <//>
    <//>`,
  );
}

export function Tokens() {
  const tokens = useLoad(
    async () => /** @type {Token[]} */ ((await get(path`/tokens`)).tokens),
    [],
  );
  if (!tokens.data) return html`<${Waiting} ...${tokens} />`;

  /** @param {Token} token */
  function draw({ id, label, kind, created, expires }) {
    const name = kind === "api" ? label : t("Browser session");
    const dates = [
      t("Created {time}", { time: moment(created) }),
      expires && t("Expires {time}", { time: moment(expires) }),
    ];
    const revoke = () =>
      confirmThen(
        {
          title: t("Revoke {name}?", { name }),
          text: t("Whatever uses it is signed out at once."),
          action: t("Revoke"),
        },
        () => call("DELETE", path`/tokens/${id}`).then(tokens.reload),
      );
    return html`<${Row} key=${id} title=${name} text=${dates.filter(Boolean).join(" · ")}>
      <button
        type="button"
        class="button small"
        aria-label="${t("Revoke")}: ${name}"
        onClick=${revoke}
      >
        ${t("Revoke")}
      </button>
    <//>`;
  }

  const api = tokens.data.filter(({ kind }) => kind === "api");
  const action = html`<button
    type="button"
    class="button primary"
    onClick=${() => newToken(tokens.reload)}
  >
    ${t("New token")}
  </button>`;
  return html`
    <${Section}
      title=${t("API tokens")}
      text=${t("A script with a token acts as you.")}
      action=${action}
    >
      <ul class="card rows">
        ${api.length ? api.map(draw) : html`<li class="hint">${t("No tokens.")}</li>`}
      </ul>
    <//>
    <${Section} title=${t("Where you are signed in")}>
      <ul class="card rows">${tokens.data.filter(({ kind }) => kind === "session").map(draw)}</ul>
    <//>
  `;
}

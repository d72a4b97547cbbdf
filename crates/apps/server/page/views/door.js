// What a visitor sees: joining by a link, or how to get one.
import { call, explain, get, me, path, Refusal } from "../lib/api.js";
import { inbox, rooms } from "../lib/overview.js";
import { choose, language } from "../lib/prefs.js";
import { replace, roomLink } from "../lib/route.js";
import { html, submitted, useEffect, useElement, useLoad, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Field, ticked, Waiting } from "../parts/bits.js";

/**
 * @param {{title: string, invitation?: string, children: import("../lib/ui.js").Children}} props
 */
function Door({ title, invitation, children }) {
  const { data: server } = useLoad(() => get(path`/server`), []);
  useEffect(() => void (document.title = "gremio"), []);
  const other = language() === "es" ? "en" : "es";
  const otherName = other === "en" ? "English" : "Español";
  const provider = invitation ? path`/oidc/start?invitation=${invitation}` : path`/oidc/start`;
  return html`<main class="door">
    <div class="door-card stack">
      <img src="/page/icon.svg" alt="" width="44" height="44" />
      <h1>${title}</h1>
      ${children}
      ${
        server?.oidc &&
        html`<a class="button" href=${provider}>${t("Continue with single sign-on")}</a>`
      }
    </div>
    <button
      type="button"
      class="button quiet"
      lang=${other}
      onClick=${() => choose({ language: other })}
    >
      ${otherName}
    </button>
  </main>`;
}

export const SignedOut = () =>
  html`<${Door} title=${t("You are signed out")}>
    <p>
      ${t(
        "To come in, open an invitation link. An owner of this server can make one for you in Settings.",
      )}
    </p>
  <//>`;

const Spent = () =>
  html`<${Door} title=${t("This link no longer works")}>
    <p role="alert">${t("A link works once, and expires. Ask an owner for a new one.")}</p>
    <a class="button" href="#/">${t("I have already joined")}</a>
  <//>`;

/** Why single sign-on did not let someone in. @param {{reason: string}} props */
export function Refused({ reason }) {
  if (reason === "link") return html`<${Spent} />`;
  return reason === "stranger"
    ? html`<${Door} title=${t("You need an invitation")}>
      <p role="alert">
        ${t(
          "Your account is not a member of this server. Ask an owner for a link, and sign in from it.",
        )}
      </p>
    <//>`
    : html`<${Door} title=${t("Signing in did not finish")}>
      <p role="alert">
        ${t(
          "The identity provider did not sign you in. Try again, and tell an owner if this lasts.",
        )}
      </p>
    <//>`;
}

/** @param {{onName: (name: string) => void, problem: unknown}} props */
function NameForm({ onName, problem }) {
  const input = useElement();
  useEffect(() => input.current?.focus(), []);
  return html`<form
    class="stack"
    onSubmit=${submitted(({ name }) => onName(name.trim().toLowerCase()))}
  >
    <p>${t("Rooms where people and agents work in one thread.")}</p>
    <${Field} label=${t("Your name")}>
      <input
        ref=${input}
        name="name"
        required
        autocomplete="username"
        autocapitalize="none"
        spellcheck=${false}
        aria-describedby="name-rule"
      />
    <//>
    <p id="name-rule" class="hint">${t("Others mention you by it. Use a–z, digits, - and _.")}</p>
    ${problem ? html`<p class="problem" role="alert">${ticked(explain(problem))}</p>` : null}
    <button class="button primary">${t("Join")}</button>
  </form>`;
}

/** @param {{token: string}} props */
export function Join({ token }) {
  const [state, setState] = useState({ step: "trying", problem: /** @type {unknown} */ (null) });

  /** @param {string} [name] */
  async function join(name) {
    try {
      const { person, room } = await call("POST", path`/join`, { token, name });
      rooms.set(null);
      inbox.set(null);
      me.set(person);
      replace(room ? roomLink(room) : "#/");
    } catch (problem) {
      const { code, status } = problem instanceof Refusal ? problem : { code: "", status: 0 };
      if (code === "name_needed") setState({ step: "name", problem: null });
      else if ([401, 403, 404].includes(status)) setState({ step: "spent", problem });
      else setState({ step: name === undefined ? "trying" : "name", problem });
    }
  }
  useEffect(() => void join(), []);

  if (state.step === "trying") {
    return html`<main class="door">
      <${Waiting} error=${state.problem} reload=${() => join()} />
    </main>`;
  }
  if (state.step === "name") {
    return html`<${Door} title=${t("Welcome to gremio")} invitation=${token}>
      <${NameForm} onName=${join} problem=${state.problem} />
    <//>`;
  }
  return html`<${Spent} />`;
}

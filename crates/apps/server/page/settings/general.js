// Language, theme, notifications and the session.
import { call, path } from "../lib/api.js";
import { askToNotify, permission } from "../lib/notify.js";
import { choose, prefs } from "../lib/prefs.js";
import { html } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Avatar } from "../parts/bits.js";
import { confirmThen } from "../parts/dialog.js";
import { attempt } from "../parts/toasts.js";
import { signInLink } from "./invitations.js";
import { Row, Section } from "./section.js";

/** @param {{label: string, name: "language" | "theme", options: Record<string, string>}} props */
const Choice = ({ label, name, options }) =>
  html`<${Row} title=${label}>
    <select
      aria-label=${label}
      value=${prefs.use()[name]}
      onChange=${(event) => choose({ [name]: event.target.value })}
    >
      <option value="auto">${t("Same as the browser")}</option>
      ${Object.entries(options).map(
        ([value, text]) => html`<option value=${value}>${text}</option>`,
      )}
    </select>
  <//>`;

function Notifications() {
  const state = permission.use();
  return html`<${Row}
    title=${t("Notifications")}
    text=${t("Get a notification when someone mentions you.")}
  >
    ${
      state === "default"
        ? html`<button type="button" class="button" onClick=${askToNotify}>${t("Turn on")}</button>`
        : html`<span class="tag">${t(state === "granted" ? "On" : "Blocked by the browser")}</span>`
    }
  <//>`;
}

const signOut = () =>
  confirmThen(
    {
      title: t("Sign out?"),
      text: t("You will need a new link, or single sign-on, to come back."),
      action: t("Sign out"),
    },
    async () => {
      await call("POST", path`/logout`);
      // Loading afresh leaves nothing of this person's in memory.
      location.replace("/");
    },
  );

/** @param {{person: Person}} props */
export const General = ({ person }) =>
  html`
    <${Section} title=${t("This browser")}>
      <ul class="card rows">
        <${Choice}
          label=${t("Language")}
          name="language"
          options=${{ en: "English", es: "Español" }}
        />
        <${Choice}
          label=${t("Theme")}
          name="theme"
          options=${{ light: t("Light"), dark: t("Dark") }}
        />
        <${Notifications} />
      </ul>
    <//>
    <${Section} title=${t("Account")}>
      <ul class="card rows">
        <${Row}
          lead=${html`<${Avatar} name=${person.name} />`}
          title=${person.name}
          text=${term(person.role)}
        >
          <button type="button" class="button" onClick=${signOut}>${t("Sign out")}</button>
        <//>
        <${Row} title=${t("Another device")} text=${t("A link that signs you in there, once.")}>
          <button
            type="button"
            class="button"
            onClick=${() => attempt(() => signInLink(person.name))}
          >
            ${t("Sign-in link")}
          </button>
        <//>
      </ul>
    <//>
  `;

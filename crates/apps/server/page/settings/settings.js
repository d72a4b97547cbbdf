// The settings view and its tabs.
import { html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Frame, Tabs } from "../parts/frame.js";
import { General } from "./general.js";
import { Invitations } from "./invitations.js";
import { People } from "./people.js";
import { Tokens } from "./tokens.js";

/** @param {{person: Person, id: string}} props */
export function Settings({ person, id }) {
  const tab = id === "people" || id === "tokens" ? id : "general";
  const tabs = [
    ["#/settings/general", t("General")],
    ["#/settings/people", t("People")],
    ["#/settings/tokens", t("API tokens")],
  ];
  return html`<${Frame} title=${t("Settings")}>
    <${Tabs} label=${t("Settings")} current="#/settings/${tab}" tabs=${tabs} />
    ${tab === "general" && html`<${General} person=${person} />`}
    ${tab === "people" && person.role === "owner" && html`<${Invitations} />`}
    ${tab === "people" && html`<${People} person=${person} />`}
    ${tab === "tokens" && html`<${Tokens} />`}
  <//>`;
}

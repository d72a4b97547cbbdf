// Starts the page, with the sign-in view for a visitor and the whole app for someone who is signed
// in.
import { get, isPassing, me, path } from "./lib/api.js";
import { applyPrefs, prefs } from "./lib/prefs.js";
import { route } from "./lib/route.js";
import { html, useLoad } from "./lib/ui.js";
import { Waiting } from "./parts/bits.js";
import { Toasts } from "./parts/toasts.js";
import { render } from "./vendor/preact.js";
import { Join, Refused, SignedOut } from "./views/door.js";
import { Shell } from "./views/shell.js";

async function identify() {
  try {
    me.set(await get(path`/me`));
  } catch (error) {
    if (isPassing(error)) throw error;
  }
  return true;
}

function Resume() {
  const known = useLoad(identify, []);
  return known.data
    ? html`<${SignedOut} />`
    : html`<main class="door"><${Waiting} ...${known} /></main>`;
}

function App() {
  prefs.use();
  const person = me.use();
  const { invitation, refusal } = route.use();
  let view = html`<${Resume} />`;
  if (invitation) view = html`<${Join} key=${invitation} token=${invitation} />`;
  else if (refusal) view = html`<${Refused} reason=${refusal} />`;
  else if (person) view = html`<${Shell} key=${person.name} person=${person} />`;
  return html`${view}<${Toasts} />`;
}

applyPrefs();
render(html`<${App} />`, /** @type {HTMLElement} */ (document.getElementById("app")));

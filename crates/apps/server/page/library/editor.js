// Writes the main file of a skill, an agent or a command in a person's own library.
import { call, explain, get, Refusal } from "../lib/api.js";
import { go } from "../lib/route.js";
import { forTab } from "../lib/saved.js";
import { html, submitted, useLoad, useState } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Field, ticked, Waiting } from "../parts/bits.js";
import { toast } from "../parts/toasts.js";
import { itemLink, itemPath, refreshLibrary } from "./contents.js";

/** @typedef {{kind: string, name: string, text: string}} Draft */

/** @param {import("./contents.js").Named} item */
const ownText = async (item) => /** @type {Definition} */ (await get(itemPath(item))).text;

/**
 * Fails if the name is taken. Writing would replace whatever has it, even a file too broken to be
 * listed.
 * @param {Draft} draft
 */
async function mustBeFree(draft) {
  const text = await ownText(draft).catch((error) => {
    if (error instanceof Refusal && error.status === 404) return null;
    throw error;
  });
  if (text !== null) throw new Error(t("Your library already has {name}.", { name: draft.name }));
}

/** @param {{person: Person, start: Draft}} props */
function Form({ person, start }) {
  const isNew = !start.name;
  const key = `writing.${person.name}.${start.kind}.${start.name}`;
  const [draft, setDraft] = useState(() => /** @type {Draft} */ (forTab.get(key) ?? start));
  const [state, setState] = useState({ isBusy: false, problem: "" });

  /** @param {keyof Draft} part */
  const bound = (part) => ({
    value: draft[part],
    onInput(/** @type {{target: HTMLInputElement}} */ { target }) {
      const next = { ...draft, [part]: target.value };
      setDraft(next);
      forTab.set(key, next);
    },
  });
  const forget = () => forTab.set(key, null);

  async function save() {
    if (state.isBusy) return;
    setState({ isBusy: true, problem: "" });
    try {
      if (isNew) await mustBeFree(draft);
      await call("PUT", itemPath(draft), { text: draft.text });
      forget();
      await refreshLibrary();
      toast(t("Saved {name}.", { name: draft.name }));
      go(itemLink("read", draft));
    } catch (error) {
      setState({ isBusy: false, problem: explain(error) });
    }
  }

  return html`<form class="stack editor" onSubmit=${submitted(save)}>
    <h2>${isNew ? t("Write your own") : t("Edit {name}", { name: start.name })}</h2>
    ${
      isNew &&
      html`<div class="row wraps">
        <${Field} label=${t("Kind")}>
          <select ...${bound("kind")}>
            ${["skill", "agent", "command"].map(
              (kind) => html`<option value=${kind}>${term(kind)}</option>`,
            )}
          </select>
        <//>
        <${Field} label=${t("Name")}>
          <input
            ...${bound("name")}
            required
            maxlength="64"
            pattern="[a-z0-9\\-]+"
            autocomplete="off"
            autocapitalize="none"
            placeholder=${t("a–z, digits and hyphens")}
            title=${t("a–z, digits and hyphens")}
          />
        <//>
      </div>`
    }
    <${Field} label=${t("Markdown, with its frontmatter")}>
      <textarea ...${bound("text")} rows="18" required spellcheck=${false}></textarea>
    <//>
    ${state.problem && html`<p class="problem" role="alert">${ticked(state.problem)}</p>`}
    <div class="actions">
      <a class="button" href=${isNew ? "#/library" : itemLink("read", start)} onClick=${forget}>
        ${t("Cancel")}
      </a>
      <button class="button primary" aria-disabled=${state.isBusy}>${t("Save")}</button>
    </div>
  </form>`;
}

/** @param {{person: Person, kind: string, name: string}} props */
export function Editor({ person, kind, name }) {
  const start = useLoad(async () => {
    const blank = `---\ndescription: ${t("What it does, and when to use it.")}\n---\n\n`;
    return name
      ? { kind, name, text: (await ownText({ kind, name })) ?? blank }
      : { kind: "skill", name, text: blank };
  }, []);
  return start.data
    ? html`<${Form} person=${person} start=${start.data} />`
    : html`<${Waiting} ...${start} />`;
}

// A list of people or agents to tick, inside a form.
import { html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Avatar, Waiting } from "./bits.js";

/** @param {HTMLFormElement} form */
export const chosenIn = (form) => new FormData(form).getAll("chosen").map(String);

/**
 * @param {{
 *   legend: string,
 *   kind: string,
 *   data?: {name: string, about: string}[],
 *   error?: unknown,
 *   reload: () => void,
 * }} props
 */
export const Choices = ({ legend, kind, data, error, reload }) =>
  html`<fieldset>
    <legend>${legend}</legend>
    <div class="choices">
      ${!data && html`<${Waiting} error=${error} reload=${reload} />`}
      ${data?.length === 0 && html`<p class="hint padded">${t("There is nobody else to add.")}</p>`}
      ${data?.map(
        ({ name, about }) =>
          html`<label key=${name}>
            <input type="checkbox" name="chosen" value=${name} />
            <${Avatar} name=${name} kind=${kind} />
            <span class="clip"><b>${name}</b><small class="clip">${about}</small></span>
          </label>`,
      )}
    </div>
  </fieldset>`;

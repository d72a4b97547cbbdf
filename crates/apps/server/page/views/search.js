// Search of the history. The query lives in the address, so Back returns to the results.
import { get, path } from "../lib/api.js";
import { rooms } from "../lib/overview.js";
import { replace } from "../lib/route.js";
import { html, useEffect, useLoad } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Empty, SearchBox, Waiting } from "../parts/bits.js";
import { Frame } from "../parts/frame.js";
import { FoundList } from "./found.js";

/**
 * @param {string} text
 * @param {string} room
 * @returns {Promise<{text: string, results: Found[]}>}
 */
async function search(text, room) {
  if (!text) return { text, results: [] };
  return {
    text,
    ...(await get(room ? path`/search?q=${text}&room=${room}` : path`/search?q=${text}`)),
  };
}

/** @param {{text: string, results: Found[]}} props */
function Results({ text, results }) {
  if (results.length) return html`<${FoundList} items=${results} words=${text.split(/\s+/)} />`;
  return text
    ? html`<${Empty}
      icon="search"
      title=${t("Nothing matches")}
      text=${t("Try fewer words, or other words.")}
    />`
    : html`<${Empty}
      icon="search"
      title=${t("Search the history")}
      text=${t("Find what people and agents said in your rooms.")}
    />`;
}

/** @param {{query: URLSearchParams}} props */
export function Search({ query }) {
  const q = query.get("q") ?? "";
  const room = query.get("room") ?? "";
  const found = useLoad(() => search(q.trim(), room), [q.trim(), room], 150);
  useEffect(() => document.getElementById("search")?.focus(), []);
  const change = (/** @type {object} */ part) =>
    replace(`#/search?${new URLSearchParams({ q, room, ...part })}`);
  return html`<${Frame} title=${t("Search")}>
    <div class="row wraps" role="search">
      <${SearchBox}
        id="search"
        label=${t("Search the history")}
        value=${q}
        onInput=${(event) => change({ q: event.target.value })}
      />
      <select
        aria-label=${t("Room")}
        value=${room}
        onChange=${(event) => change({ room: event.target.value })}
      >
        <option value="">${t("All rooms")}</option>
        ${rooms.use()?.map(({ id, title }) => html`<option value=${id}>${title}</option>`)}
      </select>
    </div>
    <p class="unseen" role="status">
      ${found.data?.text && t("Results: {count}", { count: found.data.results.length })}
    </p>
    ${found.data ? html`<${Results} ...${found.data} />` : html`<${Waiting} ...${found} />`}
  <//>`;
}

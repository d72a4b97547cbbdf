// Search of the marketplaces that the server's settings name.
import { get, path } from "../lib/api.js";
import { replace } from "../lib/route.js";
import { html, useLoad } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Empty, Lines, SearchBox, Verbatim, Waiting } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";
import { OrderButton } from "./order.js";
import { itemLink, versionsOf } from "./contents.js";

/** @param {{person: Person, library: LibraryView, listing: Listing}} props */
function Ware({ person, library, listing: { kind, name, description, version, marketplace } }) {
  const own = versionsOf(library, { kind, name }).find(({ scope }) => scope === "user");
  const isBehind = own?.is_added && version !== null && own.version !== version;
  const order = { kind, name, marketplace };
  return html`<li class="ware">
    <span class="tile is-${kind}"><${Icon} name=${kind} /></span>
    <div class="ware-body">
      <h2>${name}</h2>
      <small>${[term(kind), version, marketplace].filter(Boolean).join(" · ")}</small>
      <p class="excerpt hint">${description}</p>
      ${
        person.role !== "viewer" &&
        html`<div class="row wraps">
          ${!own && html`<${OrderButton} class="small" verb="add" order=${order} />`}
          ${isBehind && html`<${OrderButton} class="small" verb="update" order=${order} />`}
          <${OrderButton}
            class="small"
            verb="fork"
            order=${{ ...order, rename: own && `${name}-2` }}
          />
          ${
            own &&
            html`<a class="owned" href=${itemLink("read", own)}>
              <${Icon} name="check" />${t("In your library")}
            </a>`
          }
        </div>`
      }
    </div>
  </li>`;
}

/** @param {{person: Person, library: LibraryView, query: URLSearchParams}} props */
export function Market({ person, library, query }) {
  const q = query.get("q") ?? "";
  const stock = useLoad(
    () =>
      /** @type {Promise<{results: Listing[], warnings: string[]}>} */ (
        get(path`/library/market?q=${q.trim()}`)
      ),
    [q.trim()],
    q ? 300 : 0,
  );
  if (!library.marketplaces.length) {
    return html`<${Empty}
      icon="library"
      title=${t("No marketplaces yet")}
      text=${t(
        "A marketplace is a git repository of skills and agents. Whoever runs this server names one, and starts it again:",
      )}
    >
      <${Verbatim} text="gremio market add NAME URL" />
    <//>`;
  }
  const { results, warnings = [] } = stock.data ?? {};
  const draw = (/** @type {Listing} */ one) =>
    html`<${Ware}
      key="${one.marketplace} ${one.kind} ${one.name}"
      person=${person}
      library=${library}
      listing=${one}
    />`;
  return html`
    <div class="row" role="search">
      <${SearchBox}
        label=${t("What do you need done?")}
        value=${q}
        onInput=${(event) =>
          replace(`#/library/market?${new URLSearchParams({ q: event.target.value })}`)}
      />
    </div>
    <${Lines} title=${t("Warnings")} lines=${warnings} />
    <p class="unseen" role="status">
      ${results && t("Results: {count}", { count: results.length })}
    </p>
    ${!results && html`<${Waiting} ...${stock} />`}
    ${
      results?.length === 0 &&
      html`<${Empty}
        icon="search"
        title=${t(q ? "Nothing matches" : "Nothing is published yet")}
        text=${q && t("Try fewer words, or other words.")}
      />`
    }
    ${!!results?.length && html`<ul class="wares">${results.map(draw)}</ul>`}
  `;
}

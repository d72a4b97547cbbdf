// The library view: the definitions that a person can use, and what the marketplaces offer.
import { html, useEffect } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Waiting } from "../parts/bits.js";
import { Frame, Tabs } from "../parts/frame.js";
import { Cascade } from "./cascade.js";
import { Definition } from "./definition.js";
import { Editor } from "./editor.js";
import { Market } from "./market.js";
import { refreshLibrary, libraryState } from "./contents.js";

const VIEWS = new Map(Object.entries({ market: Market, read: Definition, write: Editor }));

/** @param {{person: Person, id: string, query: URLSearchParams}} props */
export function Library({ person, id, query }) {
  const { library, error } = libraryState.use();
  useEffect(() => {
    refreshLibrary();
    return () => libraryState.set({});
  }, []);
  const View = VIEWS.get(id) ?? Cascade;
  const kind = query.get("kind") ?? "";
  const name = query.get("name") ?? "";
  const tabs = [
    ["#/library", t("Available to you")],
    ["#/library/market", t("Marketplaces")],
  ];
  return html`<${Frame} title=${t("Library")} isWide>
    <${Tabs} label=${t("Library")} current=${tabs[Number(View === Market)][0]} tabs=${tabs} />
    ${
      library
        ? html`<${View}
          key=${name && `${kind} ${name}`}
          person=${person}
          library=${library}
          query=${query}
          kind=${kind}
          name=${name}
        />`
        : html`<${Waiting} error=${error} reload=${refreshLibrary} />`
    }
  <//>`;
}

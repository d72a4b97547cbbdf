// One skill, agent or command: its text, and what can be done with it.
import { call, get } from "../lib/api.js";
import { tokens } from "../lib/format.js";
import { go } from "../lib/route.js";
import { html, useElement, useEffect, useLoad } from "../lib/ui.js";
import { t, term } from "../lib/words.js";
import { Lines, Waiting } from "../parts/bits.js";
import { confirmThen } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Markdown } from "../parts/markdown.js";
import { Section } from "../settings/section.js";
import { Equipment } from "./equipment.js";
import { OrderButton } from "./order.js";
import { itemLink, itemPath, ownerOf, refreshLibrary, versionsOf } from "./contents.js";

/** @param {{person: Person, library: LibraryView, item: LibraryItem, isOwn: boolean}} props */
function Actions({ person, library, item, isOwn }) {
  const { kind, name, scope, is_added, is_shadowed } = item;
  const remove = () =>
    confirmThen(
      {
        title: t("Remove {name} from your library?", { name }),
        text: t("Any edits that you made to it are lost."),
        action: t("Remove"),
      },
      async () => {
        await call("DELETE", itemPath(item));
        go("#/library");
        await refreshLibrary();
      },
    );
  // A copy needs a new name where it would lose to the project's, or be the original itself.
  const needsName = scope === "project" || (isOwn && !is_added);
  const rename = needsName ? `${name}-${person.name.replaceAll("_", "-")}` : undefined;
  const mayPublish = isOwn && !is_shadowed && kind !== "command" && library.marketplaces.length > 0;
  return html`<div class="row wraps">
    ${
      isOwn &&
      html`<a class="button" href=${itemLink("write", item)}>
        <${Icon} name="edit" />${t("Edit")}
      </a>`
    }
    ${is_added && html`<${OrderButton} verb="update" order=${{ kind, name }} />`}
    ${
      !is_shadowed &&
      scope !== "builtin" &&
      html`<${OrderButton} verb="fork" order=${{ kind, name, rename }} />`
    }
    ${
      mayPublish &&
      html`<${OrderButton}
        verb="publish"
        order=${{ kind, name, marketplace: library.marketplaces[0] }}
      />`
    }
    ${
      isOwn &&
      html`<button type="button" class="button" onClick=${remove}>
        <${Icon} name="trash" />${t("Remove")}
      </button>`
    }
  </div>`;
}

/** @param {{person: Person, library: LibraryView, kind: string, name: string}} props */
export function Definition({ person, library, kind, name }) {
  const loaded = useLoad(
    () => /** @type {Promise<Definition>} */ (get(itemPath({ kind, name }))),
    [library],
  );
  const heading = useElement();
  const { data } = loaded;
  useEffect(() => heading.current?.focus(), [!data]);
  if (!data) return html`<${Waiting} ...${loaded} />`;

  const versions = versionsOf(library, { kind, name });
  const used = versions.find(({ is_shadowed }) => !is_shadowed);
  // A file that cannot be loaded is not listed, and still needs editing or removing.
  const broken = {
    kind,
    name,
    description: "",
    scope: "user",
    is_shadowed: true,
    is_added: false,
    version: null,
    skills: [],
    equipped: [],
  };
  const item = versions.find(({ scope }) => scope === "user") ?? used ?? broken;
  const facts = [
    term(kind),
    term(item.scope),
    item.version,
    !item.is_shadowed && tokens(data.tokens),
  ];
  const problems = library.problems.filter(
    (line) => ownerOf(line)?.kind === kind && ownerOf(line)?.name === name,
  );
  let body = html`<div class="card reading"><${Markdown} safe=${data.html} /></div>`;
  if (item.is_shadowed) body = html`<pre class="card verbatim" tabindex="0">${data.text}</pre>`;
  else if (!data.html) body = html`<p class="blank">${t("It has no instructions of its own.")}</p>`;

  return html`
    <div class="row wraps masthead">
      <span class="tile is-${kind}"><${Icon} name=${kind} /></span>
      <div class="grow">
        <h2 ref=${heading} tabindex="-1">${name}</h2>
        <small>${facts.filter(Boolean).join(" · ")}</small>
      </div>
      ${
        person.role !== "viewer" &&
        html`<${Actions}
          person=${person}
          library=${library}
          item=${item}
          isOwn=${data.text !== null}
        />`
      }
    </div>
    ${item.description && html`<p class="lead">${item.description}</p>`}
    <${Lines}
      title=${t("Warnings")}
      lines=${item.is_shadowed && used ? [t("Not in use: a more specific one has its name.")] : []}
    />
    <${Lines} isError title=${t("Problems in your library")} lines=${problems} />
    <div class="spread">
      <${Section} title=${t("Instructions")}>${body}<//>
      ${
        kind !== "command" &&
        !item.is_shadowed &&
        html`<${Equipment} person=${person} library=${library} item=${item} />`
      }
    </div>
  `;
}

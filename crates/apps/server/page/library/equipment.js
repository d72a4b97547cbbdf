// Which agents always load which skills, seen from an agent or from a skill.
import { call, path } from "../lib/api.js";
import { html, useRef, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { attempt } from "../parts/toasts.js";
import { Section } from "../settings/section.js";
import { inUse, refreshLibrary } from "./contents.js";

/** @param {{person: Person, library: LibraryView, item: LibraryItem}} props */
export function Equipment({ person, library, item }) {
  const [wanted, setWanted] = useState(/** @type {Map<string, boolean>} */ (new Map()));
  // The server refuses a change to a library that is being changed, so they go one at a time.
  const queue = useRef(Promise.resolve());
  const isAgent = item.kind === "agent";
  const skills = [
    ...new Set([
      ...inUse(library, "skill").map(({ name }) => name),
      ...item.skills,
      ...item.equipped,
    ]),
  ];
  const pairs = isAgent
    ? skills.map((skill) => ({ label: skill, agent: item, skill }))
    : inUse(library, "agent").map((agent) => ({ label: agent.name, agent, skill: item.name }));

  /** @param {typeof pairs[0]} pair */
  function draw({ label, agent, skill }) {
    const isEquipped = agent.equipped.includes(skill);
    const isDeclared = agent.skills.includes(skill) && !isEquipped;
    /** @param {boolean} isOn */
    function set(isOn) {
      setWanted((all) => new Map(all).set(label, isOn));
      queue.current = queue.current.then(async () => {
        await attempt(() =>
          call(isOn ? "PUT" : "DELETE", path`/library/agents/${agent.name}/skills/${skill}`),
        );
        await refreshLibrary();
        setWanted(
          (all) => new Map([...all].filter(([name, state]) => name !== label || state !== isOn)),
        );
      });
    }
    return html`<label key=${label}>
      <input
        type="checkbox"
        checked=${wanted.get(label) ?? (isEquipped || isDeclared)}
        disabled=${isDeclared || person.role === "viewer"}
        onChange=${(event) => set(event.target.checked)}
      />
      <span class="clip">
        ${label}${isDeclared && html`<small>${t("Part of the agent's definition")}</small>`}
      </span>
    </label>`;
  }

  const title = t(isAgent ? "Equipped skills" : "Equipped on");
  return html`<${Section} title=${title}>
    ${
      pairs.length
        ? html`<div class="choices" role="group" aria-label=${title} aria-busy=${wanted.size > 0}>
          ${pairs.map(draw)}
        </div>`
        : html`<p class="blank">${t("You have no skills yet.")}</p>`
    }
    <p class="hint">
      ${t("An agent loads what it has equipped in every room that you bring it to.")}
    </p>
  <//>`;
}

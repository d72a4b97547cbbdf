// A numeric field of a device: its last values as a line, each on its own scale.
import { reading, revealed } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { t } from "../lib/words.js";

/** @param {{series: Series}} props */
export function Chart({ series: { name, values } }) {
  const low = Math.min(...values);
  const high = Math.max(...values);
  // The values are halved, so that the span of the largest numbers is still finite.
  const height = (/** @type {number} */ value) =>
    high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
  const points = values
    .map((value, index) => `${index},${(1 - height(value)).toFixed(3)}`)
    .join(" ");
  const label = t("{name}, from {low} to {high}", { name, low: reading(low), high: reading(high) });
  return html`<li title=${label}>
    <span class="clip">${revealed(name)}</span><b>${reading(values[values.length - 1])}</b>
    <svg
      role="img"
      aria-label=${label}
      viewBox="0 0 ${values.length - 1} 1"
      preserveAspectRatio="none"
    >
      <polyline points=${points} />
    </svg>
  </li>`;
}

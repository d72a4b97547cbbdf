// The buttons that share a camera or a screen, and the line that stays up while one is captured.
import { html } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { IconButton } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";
import { attempt } from "../parts/toasts.js";

/** @typedef {{sharing: import("./sharing.js").Sharing}} Props */

/** @param {Props} props */
export function ShareButtons({ sharing }) {
  const captures = sharing.captures.use();
  /** @type {(what: Shared, label: string) => import("../lib/ui.js").Children} */
  const button = (what, label) =>
    html`<${IconButton}
      icon=${what}
      label=${label}
      aria-pressed=${captures.some((one) => one.what === what)}
      onClick=${() => attempt(() => sharing.toggle(what))}
    />`;
  // Phones cannot share a screen. An insecure page cannot either, but it keeps the button, which
  // says why.
  const hasScreen = !navigator.mediaDevices || "getDisplayMedia" in navigator.mediaDevices;
  return [
    button("camera", t("Share your camera")),
    hasScreen && button("screen", t("Share your screen")),
  ];
}

/** @param {Props} props */
export const OnAir = ({ sharing }) =>
  html`<div role="status">
    ${sharing.captures.use().map(
      (capture) =>
        html`<p key=${capture.what} class="on-air">
          <${Icon} name=${capture.what} />
          <b>
            ${t(
              capture.what === "camera"
                ? "You are sharing your camera with this room."
                : "You are sharing your screen with this room.",
            )}
          </b>
          <button type="button" class="button small" onClick=${() => sharing.stop(capture)}>
            ${t("Stop sharing")}
          </button>
        </p>`,
    )}
  </div>`;

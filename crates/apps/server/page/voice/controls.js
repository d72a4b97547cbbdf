// The microphone's button, and the bar that says what the voice is doing.
import { classes, html, useEffect, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { IconButton, Spinner, ticked } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";

/** @typedef {{voice: import("./voice.js").Voice}} Props */

const SLOW_AFTER = 6000;

/** @param {Props} props */
export function MicrophoneButton({ voice }) {
  /** @param {PointerEvent} event */
  function onPointerDown(event) {
    if (event.button !== 0) return;
    /** @type {HTMLElement} */ (event.currentTarget).setPointerCapture(event.pointerId);
    voice.press();
  }
  /**
   * Handles a click from a keyboard or a screen reader, which comes with no pointer.
   * @param {MouseEvent} event
   */
  function onClick({ detail }) {
    if (detail === 0) voice.press();
    voice.release();
  }
  /** @param {Event} event */
  const prevent = (event) => event.preventDefault();
  return html`<${IconButton}
    class="talk"
    icon="microphone"
    label=${t("Dictate")}
    aria-pressed=${voice.state.use().take !== null}
    onPointerDown=${onPointerDown}
    onPointerUp=${voice.release}
    onPointerCancel=${voice.release}
    onClick=${onClick}
    onMouseDown=${prevent}
    onContextMenu=${prevent}
  />`;
}

/** @param {Props & {isHeld: boolean}} props */
function Level({ voice, isHeld }) {
  const heard = voice.heard.use();
  if (!heard) return html`<${Spinner} />${t("Opening the microphone…")}`;
  // The figures are hidden from screen readers, which would read them into the microphone.
  return html`
    <b class="recording">${t("Recording")}</b>
    <svg class="meter kind-used" aria-hidden="true">
      <rect width="${Math.round(heard.level * 100)}%" height="100%" />
    </svg>
    <span class="figure" aria-hidden="true">
      ${Math.floor(heard.seconds)} s · ${t(isHeld ? "let go to end" : "a pause ends it")}
    </span>
  `;
}

function Transcribing() {
  const [isSlow, setSlow] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSlow(true), SLOW_AFTER);
    return () => clearTimeout(timer);
  }, []);
  return html`
    <${Spinner} />
    ${t("Transcribing…")}
    ${
      isSlow &&
      html`<small>${t("The first time, the server may have to download its model.")}</small>`
    }
  `;
}

/** @param {Props} props */
function Doing({ voice }) {
  const { take, transcribing, isSpeaking, isHandsFree, isPaused } = voice.state.use();
  if (take) return html`<${Level} voice=${voice} isHeld=${take.heldSince !== null} />`;
  if (transcribing) return html`<${Transcribing} />`;
  if (isSpeaking) return html`<${Icon} name="aloud" />${t("Speaking")}`;
  if (!isHandsFree) {
    return html`
      <span>${t("Press the microphone and speak, or hold it while you do.")}</span><kbd>Ctrl S</kbd>
    `;
  }
  return t(
    isPaused
      ? "Hands-free is paused. Press the microphone to go on."
      : "Hands-free: what you say is sent when you pause.",
  );
}

/** @param {Props} props */
export function VoiceBar({ voice }) {
  const { isOn, isHandsFree, isAloud, language, take, transcribing, isSpeaking, problem } =
    voice.state.use();
  if (!isOn) return null;
  const isHearing = take !== null || transcribing > 0;
  const languages = [
    ["auto", t("Any language")],
    ["en", "English"],
    ["es", "Español"],
  ];
  return html`<div
    class=${classes("voice", take && "is-recording")}
    role="group"
    aria-label=${t("Voice")}
  >
    ${problem && html`<p class="problem" role="alert">${ticked(problem)}</p>`}
    <div class="row doing">
      <p class="row wraps grow" role="status"><${Doing} voice=${voice} /></p>
      ${
        (isHearing || isSpeaking) &&
        html`<button
          type="button"
          class="button small"
          aria-keyshortcuts="Escape"
          onClick=${voice.cancel}
        >
          ${t(isHearing ? "Discard" : "Stop reading")}
        </button>`
      }
    </div>
    <div class="row wraps">
      <label class="row">
        <input
          type="checkbox"
          checked=${isHandsFree}
          onChange=${() => voice.turnOn({ isHandsFree: !isHandsFree })}
        />
        ${t("Hands-free")}
      </label>
      <label class="row">
        <input
          type="checkbox"
          checked=${isAloud}
          onChange=${() => voice.turnOn({ isAloud: !isAloud })}
        />
        ${t("Read aloud")}
      </label>
      <select
        aria-label=${t("The language that you speak")}
        value=${language || "auto"}
        onChange=${({ target }) => voice.turnOn({ language: target.value })}
      >
        ${languages.map(([code, name]) => html`<option value=${code}>${name}</option>`)}
      </select>
    </div>
    <${IconButton} icon="close" label=${t("Turn voice off")} onClick=${voice.turnOff} />
  </div>`;
}

// The latest frame of what someone shares, as the server has it.
import { path } from "../lib/api.js";
import { html, pause, useEffect, useRef, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";

const FRAME_EVERY = 1000;

/** @type {(url: string, canvas: HTMLCanvasElement, signal: AbortSignal) => Promise<boolean>} */
async function draw(url, canvas, signal) {
  const response = await fetch(url, { signal });
  const body = await response.blob();
  if (!response.ok) return false;
  const frame = await createImageBitmap(body);
  Object.assign(canvas, { width: frame.width, height: frame.height });
  canvas.getContext("2d")?.drawImage(frame, 0, 0);
  frame.close();
  return true;
}

/** @param {{room: string, name: string}} props */
export function Preview({ room, name }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const [hasPicture, setPicture] = useState(false);
  useEffect(() => {
    const leaving = new AbortController();
    /** @param {HTMLCanvasElement} element */
    async function follow(element) {
      while (!leaving.signal.aborted) {
        if (!document.hidden) {
          setPicture(
            await draw(path`/rooms/${room}/shares/${name}`, element, leaving.signal).catch(
              () => false,
            ),
          );
        }
        await pause(FRAME_EVERY);
      }
    }
    if (canvas.current) follow(canvas.current);
    return () => leaving.abort();
  }, [room, name]);
  return html`<span class="preview">
    <canvas
      ref=${canvas}
      role="img"
      aria-label=${t("Latest frame of {name}", { name })}
      hidden=${!hasPicture}
    ></canvas>
    ${!hasPicture && html`<span class="hint">${t("No picture is arriving.")}</span>`}
  </span>`;
}

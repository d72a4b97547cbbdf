// Files that join the room by the button, a drop or a paste.
import { call, path } from "../lib/api.js";
import { Cell, html, useState } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Spinner } from "../parts/bits.js";
import { attempt, toast } from "../parts/toasts.js";

const LIMIT_MIB = 25;
const underWay = new Cell(/** @type {File[]} */ ([]));

/**
 * The name to upload a file under. Browsers call every pasted picture image.png, and a second would
 * replace the first.
 * @param {File} file
 */
const nameOf = ({ name }) => (name === "image.png" ? `image-${Date.now().toString(36)}.png` : name);

/** @type {(room: string, files: Iterable<File>) => Promise<void>} */
export async function upload(room, files) {
  const batch = [...files];
  underWay.set([...underWay.value, ...batch]);
  for (const file of batch) {
    if (file.size > LIMIT_MIB * 2 ** 20) {
      toast(t("{name} is over the limit of {count} MiB.", { name: file.name, count: LIMIT_MIB }), {
        isError: true,
      });
    } else {
      await attempt(() => call("PUT", path`/rooms/${room}/uploads/${nameOf(file)}`, file));
    }
    underWay.set(underWay.value.filter((other) => other !== file));
  }
}

export const Uploading = () =>
  html`<div role="status">
    ${underWay
      .use()
      .map(
        ({ name }) => html`<p class="note"><${Spinner} />${t("Uploading {name}", { name })}</p>`,
      )}
  </div>`;

/** The handlers that make an element take dropped files. @param {string} room */
export function useDrop(room) {
  const [isOver, setOver] = useState(false);
  /** @type {Record<string, (event: DragEvent) => void>} */
  const handlers = {
    onDragOver(event) {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(true);
    },
    onDragLeave({ currentTarget, relatedTarget }) {
      if (
        !(/** @type {Node} */ (currentTarget).contains(/** @type {Node | null} */ (relatedTarget)))
      ) {
        setOver(false);
      }
    },
    onDrop(event) {
      setOver(false);
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      upload(room, event.dataTransfer.files);
    },
  };
  return { isOver, handlers };
}

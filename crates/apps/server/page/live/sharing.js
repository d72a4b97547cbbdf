// What this tab captures for a room. A capture ends when it is detached, or when the person leaves
// the room.
import { call, explain, isPassing, path, Refusal } from "../lib/api.js";
import { closeMedia, openMedia } from "../lib/media.js";
import { Cell, pause } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { toast } from "../parts/toasts.js";
import { framesOf } from "./frames.js";

const FRAME_EVERY = 1000;

/**
 * A capture has a name once the room has it.
 * @typedef {{what: Shared, stream: MediaStream, name?: string}} Capture
 */

export class Sharing {
  captures = new Cell(/** @type {Capture[]} */ ([]));

  /** @type {Set<Shared>} */
  #opening = new Set();
  /**
   * Counts the times that everything was stopped, as the browser may grant a camera long after it
   * was asked.
   */
  #round = 0;

  /** @param {string} room */
  constructor(room) {
    this.room = room;
  }

  /** @param {Shared} what */
  async toggle(what) {
    const capture = this.captures.value.find((one) => one.what === what);
    if (capture) return this.stop(capture);
    if (this.#opening.has(what)) return;
    const round = this.#round;
    this.#opening.add(what);
    const stream = await openMedia(what).finally(() => this.#opening.delete(what));
    if (round === this.#round) await this.#share({ what, stream });
    else closeMedia(stream);
  }

  /** @param {Capture} capture */
  async #share(capture) {
    this.captures.set([...this.captures.value, capture]);
    // The browser has its own button to stop, and a camera can be unplugged.
    for (const track of capture.stream.getTracks()) {
      track.addEventListener("ended", () => this.stop(capture));
    }
    try {
      const { name } = await call("POST", path`/rooms/${this.room}/shares`, { what: capture.what });
      capture.name = name;
      if (this.#isLive(capture)) {
        await this.#sendFrames(capture, path`/rooms/${this.room}/shares/${name}`);
      } else {
        this.#detach(capture);
      }
    } catch (error) {
      const isDetached = capture.name && error instanceof Refusal && error.status === 404;
      if (!this.#release(capture)) return;
      toast(isDetached ? t("Your sharing has ended.") : explain(error), { isError: !isDetached });
      if (!isDetached) this.#detach(capture);
    }
  }

  /** @type {(capture: Capture, url: string) => Promise<void>} */
  async #sendFrames(capture, url) {
    const takeFrame = framesOf(capture.stream);
    while (this.#isLive(capture)) {
      const jpeg = await takeFrame();
      if (jpeg && this.#isLive(capture)) {
        await call("PUT", url, jpeg).catch((error) => {
          if (!isPassing(error)) throw error;
        });
      }
      await pause(jpeg ? FRAME_EVERY : FRAME_EVERY / 10);
    }
  }

  /** @param {Capture} capture */
  #isLive(capture) {
    return this.captures.value.includes(capture);
  }

  /** Stops a capture, and returns whether it was still going. @param {Capture} capture */
  #release(capture) {
    const wasLive = this.#isLive(capture);
    closeMedia(capture.stream);
    this.captures.set(this.captures.value.filter((one) => one !== capture));
    return wasLive;
  }

  /**
   * Tells the server that a share has ended. The request outlives a closing tab. If it fails, the
   * server ends the share once no more frames come.
   * @param {Capture} capture
   */
  #detach({ name }) {
    if (!name) return;
    fetch(path`/rooms/${this.room}/attachments?kind=share&name=${name}`, {
      method: "DELETE",
      keepalive: true,
    }).catch(() => {});
  }

  /** @param {Capture} capture */
  stop(capture) {
    if (this.#release(capture)) this.#detach(capture);
  }

  stopAll = () => {
    this.#round++;
    for (const capture of this.captures.value) this.stop(capture);
  };

  /** @param {RoomEvent} event */
  follow = (event) => {
    if (event.type !== "detached" || event.kind !== "share") return;
    const capture = this.captures.value.find(({ name }) => name === event.name);
    if (capture && this.#release(capture)) {
      toast(t("{by} ended your sharing.", { by: event.by.name }));
    }
  };
}

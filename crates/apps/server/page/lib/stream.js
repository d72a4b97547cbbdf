// The tab's one stream of events, opened again for as long as access lasts.
import { get, path, Refusal } from "./api.js";
import { notify } from "./notify.js";
import { refreshMe, refreshOverview } from "./overview.js";
import { Cell } from "./ui.js";

export const isOffline = new Cell(false);

/**
 * @param {object} listener
 * @param {() => string} listener.url Asked at each attempt, to resume from the last event.
 * @param {string} listener.probe EventSource hides why it failed; this address tells.
 * @param {(event: RoomEvent | Signal) => void} [listener.onEvent]
 * @param {() => void} [listener.onOpen]
 * @param {() => void} listener.onEnd Access has ended.
 * @returns {() => void} Closes the stream.
 */
export function listen({ url, probe, onEvent, onOpen, onEnd }) {
  /** @type {EventSource | undefined} */
  let source;
  let timer = 0;
  let failures = 0;
  let isClosed = false;

  function open() {
    clearTimeout(timer);
    source?.close();
    source = new EventSource(url());
    source.addEventListener("open", () => {
      failures = 0;
      isOffline.set(false);
      refreshOverview();
      onOpen?.();
    });
    source.addEventListener("message", ({ data }) => receive(JSON.parse(data)));
    source.addEventListener("error", recover);
  }

  /** @param {RoomEvent | Signal} event */
  function receive(event) {
    if (event.type === "bye") return end();
    if (event.type === "mention") notify(event);
    if (event.type === "mention" || event.type === "activity") refreshOverview();
    else onEvent?.(event);
  }

  async function recover() {
    source?.close();
    const mayReturn = await get(probe).then(
      () => true,
      (error) => !(error instanceof Refusal && [401, 403, 404].includes(error.status)),
    );
    if (isClosed) return;
    if (!mayReturn) return end();
    isOffline.set(true);
    // The jitter keeps a restarted server from meeting every client at once.
    const wait = Math.min(250 * 2 ** failures++, 8000) * (1 + Math.random());
    timer = setTimeout(open, wait);
  }

  function end() {
    close();
    onEnd();
  }

  function close() {
    isClosed = true;
    clearTimeout(timer);
    source?.close();
    isOffline.set(false);
    removeEventListener("online", open);
  }

  addEventListener("online", open);
  open();
  return close;
}

/**
 * Listens for the person's own signals where no room is open. In a room, its stream carries them.
 */
export const listenOutsideRooms = () =>
  listen({ url: () => path`/events`, probe: path`/me`, onEnd: refreshMe });

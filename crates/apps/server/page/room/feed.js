// An open room: its state, a window on its log, and the replies being written.
import { call, get, path } from "../lib/api.js";
import { refreshOverview } from "../lib/overview.js";
import { listen } from "../lib/stream.js";
import { Cell, coalesced } from "../lib/ui.js";

const PAGE = 100;
/** The types of event that do not change the room's state. */
const INERT = new Set(["message", "tool_started", "tool_finished", "skill_loaded", "notice"]);

/** @typedef {{events: RoomEvent[], hasOlder: boolean, hasNewer: boolean}} Log */

/** @param {RoomEvent[]} events */
const ordered = (events) =>
  [...new Map(events.map((event) => [event.seq, event])).values()].sort((a, b) => a.seq - b.seq);

export class Feed {
  room = new Cell(/** @type {Room | null} */ (null));
  /**
   * The loaded part of the log, which has no gaps. After a jump to an old message it stops short of
   * the present.
   */
  log = new Cell(/** @type {Log} */ ({ events: [], hasOlder: false, hasNewer: false }));
  /** The text so far of each agent's reply. */
  drafts = new Cell(/** @type {Map<string, string>} */ (new Map()));
  /** The last event that this person had read on arriving. */
  readOnArrival = 0;

  #last = 0;
  #read = 0;
  #isClosed = false;
  #stop = () => {};
  /** The latest live events, to cover what arrives while a page of the log is on its way. */
  #recent = /** @type {RoomEvent[]} */ ([]);
  /** @type {string[] | null} */
  #present = null;
  /** @type {Map<string, Cell<Glance | undefined>>} */
  #glances = new Map();
  /** @type {Set<(event: RoomEvent) => void>} */
  #subscribers = new Set();

  /**
   * @param {string} id
   * @param {{onEvent: (event: RoomEvent) => void, onEnd: () => void}} listener
   */
  constructor(id, listener) {
    this.id = id;
    this.url = path`/rooms/${id}`;
    this.listener = listener;
  }

  async open() {
    /** @type {Room} */
    const room = await get(this.url);
    await this.showLatest();
    if (this.#isClosed) return;
    this.#last = this.log.value.events.at(-1)?.seq ?? room.seq;
    this.readOnArrival = this.#read = room.read;
    this.#show(room);
    this.#stop = listen({
      url: () => `${this.url}/events?after=${this.#last}`,
      probe: this.url,
      onEvent: (event) => this.#receive(event),
      onOpen: () => {
        // Deltas are not replayed, so a reply in progress would have a hole in it.
        this.drafts.set(new Map());
        this.#present = null;
        this.refresh();
      },
      onEnd: this.listener.onEnd,
    });
  }

  close() {
    this.#isClosed = true;
    this.#stop();
  }

  /**
   * Calls `subscriber` with each new event, and returns a function that stops it.
   * @param {(event: RoomEvent) => void} subscriber
   */
  subscribe(subscriber) {
    this.#subscribers.add(subscriber);
    return () => void this.#subscribers.delete(subscriber);
  }

  /**
   * The cell with a device's latest state. Each has its own, so that a fast device redraws nothing
   * else.
   * @param {string} name
   */
  glanceAt(name) {
    const cell = this.#glances.get(name) ?? new Cell(/** @type {Glance | undefined} */ (undefined));
    this.#glances.set(name, cell);
    return cell;
  }

  refresh = coalesced(async () => {
    if (!this.#isClosed) this.#show(await get(this.url));
  }, 150);

  /** @param {Room} room */
  #show(room) {
    const present = this.#present;
    const people = room.people.map((one) =>
      present ? { ...one, is_present: present.includes(one.name) } : one,
    );
    this.room.set({ ...room, people });
  }

  /** @param {RoomEvent | Signal} event */
  #receive(event) {
    if (event.type === "delta") {
      const before = event.reset ? "" : (this.drafts.value.get(event.agent) ?? "");
      this.drafts.set(new Map(this.drafts.value).set(event.agent, before + event.text));
    } else if (event.type === "presence") {
      this.#present = event.people;
      if (this.room.value) this.#show(this.room.value);
    } else if (event.type === "device") {
      this.glanceAt(event.name).set(event);
    } else if ("at" in event && event.seq > this.#last) {
      this.#append(event);
    }
  }

  /** @param {RoomEvent} event */
  #append(event) {
    this.#last = event.seq;
    this.#recent = [...this.#recent.slice(1 - PAGE), event];
    const log = this.log.value;
    if (!log.hasNewer && event.seq > (log.events.at(-1)?.seq ?? 0)) {
      this.log.set({ ...log, events: [...log.events, event] });
    }
    const agent =
      event.type === "agent_left" ? event.name : event.by.kind === "agent" && event.by.name;
    if (agent) {
      this.drafts.set(new Map([...this.drafts.value].filter(([name]) => name !== agent)));
    }
    if (event.type === "detached" && event.kind === "device") {
      this.glanceAt(event.name).set(undefined);
    }
    if (!INERT.has(event.type)) this.refresh();
    if (event.type === "renamed") refreshOverview();
    this.listener.onEvent(event);
    for (const subscriber of this.#subscribers) subscriber(event);
  }

  /**
   * @param {string} range
   * @returns {Promise<RoomEvent[]>}
   */
  async #page(range) {
    return (await get(`${this.url}/log?limit=${PAGE}${range}`)).events;
  }

  /** @param {Log} log */
  #settle(log) {
    const end = log.events.at(-1)?.seq ?? 0;
    const late = log.hasNewer ? [] : this.#recent.filter((event) => event.seq > end);
    this.log.set({ ...log, events: ordered([...log.events, ...late]) });
  }

  async showLatest() {
    const events = await this.#page("");
    this.#settle({ events, hasOlder: events.length === PAGE, hasNewer: false });
  }

  /** @param {number} seq */
  async showAround(seq) {
    if (this.log.value.events.some((event) => event.seq === seq)) return;
    const [older, newer] = await Promise.all([
      this.#page(`&before=${seq}`),
      this.#page(`&after=${seq - 1}`),
    ]);
    this.#settle({
      events: [...older, ...newer],
      hasOlder: older.length === PAGE,
      hasNewer: newer.length === PAGE,
    });
  }

  async showOlder() {
    const [first] = this.log.value.events;
    const older = await this.#page(`&before=${first.seq}`);
    const log = this.log.value;
    if (log.events[0] !== first) return;
    this.#settle({ ...log, events: [...older, ...log.events], hasOlder: older.length === PAGE });
  }

  async showNewer() {
    const last = this.log.value.events.at(-1);
    const newer = await this.#page(`&after=${last?.seq ?? 0}`);
    const log = this.log.value;
    if (log.events.at(-1) !== last) return;
    this.#settle({ ...log, events: [...log.events, ...newer], hasNewer: newer.length === PAGE });
  }

  /** Drops old events, so that a tab that stays open for days does not grow without end. */
  trim() {
    const log = this.log.value;
    if (log.events.length > 6 * PAGE) {
      this.log.set({ ...log, events: log.events.slice(-4 * PAGE), hasOlder: true });
    }
  }

  #report = coalesced(async () => {
    await call("POST", `${this.url}/read`, { seq: this.#read });
    refreshOverview();
  }, 1000);

  /** @param {number} seq */
  markRead(seq) {
    if (seq <= this.#read) return;
    this.#read = seq;
    this.#report();
  }
}

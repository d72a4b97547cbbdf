// The conversation, from its oldest loaded event to the replies being written.
import { day } from "../lib/format.js";
import {
  classes,
  html,
  useEffect,
  useElement,
  useLayoutEffect,
  useMemo,
  useState,
} from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Empty } from "../parts/bits.js";
import { Icon } from "../parts/icon.js";
import { attempt } from "../parts/toasts.js";
import { Answered } from "./approval.js";
import { blocksOf } from "./blocks.js";
import { Message, Run } from "./message.js";
import { Note } from "./notes.js";
import { isHeld, outbox } from "./outbox.js";
import { Present } from "./present.js";
import { useScroll } from "./scroll.js";
import { SkillLoaded, ToolCall } from "./steps.js";

/** @param {import("./blocks.js").Item} item */
function drawItem({ event, result, answer, isOver }) {
  if (event.type === "message") return html`<${Message} message=${event} />`;
  if (event.type === "tool_started") {
    return html`<${ToolCall} start=${event} result=${result} isOver=${isOver} />`;
  }
  if (event.type === "tool_finished") return html`<${ToolCall} result=${event} />`;
  if (event.type === "approval_asked") return html`<${Answered} asked=${event} answer=${answer} />`;
  if (event.type === "skill_loaded") return html`<${SkillLoaded} name=${event.name} />`;
}

/**
 * @type {(block: import("./blocks.js").Block, target: number) => import("../lib/ui.js").Children}
 */
function drawBlock({ kind, first, items }, target) {
  const key = `${kind} ${first.seq}`;
  if (kind === "day") return html`<p key=${key} class="divider">${day(first.at)}</p>`;
  if (kind === "unread") {
    return html`<p key=${key} class="divider is-unread">${t("New messages")}</p>`;
  }
  if (kind === "note") {
    return html`<div key=${key} class="notes">
      ${items.map(({ event }) => html`<${Note} key=${event.seq} event=${event} />`)}
    </div>`;
  }
  return html`<${Run} key=${key} by=${first.by} at=${first.at}>
    ${items.map((item) => {
      const { seq } = item.event;
      return html`<div
        key=${seq}
        data-seq=${seq}
        class=${classes("item", seq === target && "is-target")}
      >
        ${drawItem(item)}
      </div>`;
    })}
  <//>`;
}

/**
 * An end of the loaded history, which loads more on coming into view.
 * @param {{label: string, load: () => Promise<void>}} props
 */
function Edge({ label, load }) {
  const button = useElement();
  useEffect(() => {
    const element = /** @type {HTMLElement} */ (button.current);
    const options = { root: element.closest(".thread"), rootMargin: "300px" };
    const observer = new IntersectionObserver(
      (seen) => seen.at(-1)?.isIntersecting && attempt(load),
      options,
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return html`<button
    ref=${button}
    type="button"
    class="button small edge"
    onClick=${() => attempt(load)}
  >
    ${label}
  </button>`;
}

function useIsVisible() {
  const [isVisible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return isVisible;
}

/**
 * @param {{
 *   feed: import("./feed.js").Feed,
 *   room: Room,
 *   person: Person,
 *   query: URLSearchParams,
 * }} props
 */
export function Thread({ feed, room, person, query }) {
  const log = feed.log.use();
  const { events, hasOlder, hasNewer } = log;
  const { scroller, isAtEnd, onScroll, pin, reveal } = useScroll(log);
  const [target, setTarget] = useState({ seq: 0 });
  const isVisible = useIsVisible();

  const firstUnread = useMemo(() => {
    const unread = events.find(
      ({ seq, type, by }) =>
        seq > feed.readOnArrival && type === "message" && by.name !== person.name,
    );
    return unread?.seq ?? 0;
  }, []);
  const blocks = useMemo(
    () => blocksOf(events, firstUnread).map((block) => drawBlock(block, target.seq)),
    [events, target],
  );

  useEffect(() => {
    const seq = Number(query.get("at"));
    if (!Number.isInteger(seq) || seq <= 0) return;
    pin(false);
    attempt(() => feed.showAround(seq).then(() => setTarget({ seq })));
  }, [query]);
  useLayoutEffect(() => {
    reveal(target.seq);
    feed.markRead(Math.min(target.seq, room.seq));
  }, [target]);

  useEffect(() => {
    if (!isAtEnd || hasNewer) return;
    if (isVisible) feed.markRead(events.at(-1)?.seq ?? 0);
    feed.trim();
  }, [log, isAtEnd, isVisible]);

  const toEnd = () =>
    attempt(() => (hasNewer ? feed.showLatest() : Promise.resolve()).then(() => pin(true)));
  const sending = outbox.use().filter((letter) => letter.room === room.id && !isHeld(letter));
  const newest = sending.at(-1)?.id;
  useLayoutEffect(() => {
    if (newest) toEnd();
  }, [newest]);

  const isBlank = !hasOlder && !sending.length && !events.some(({ type }) => type === "message");
  const advice =
    room.role === "viewer"
      ? "Messages will appear here."
      : "Type @ to call an agent, mention a person, or attach a skill or a file for everyone here.";
  // The log is not live itself: it would read out history as it loads, and replies word by word.
  return html`<div class="thread-frame">
    <div
      ref=${scroller}
      class="thread"
      role="log"
      aria-live="off"
      aria-label=${t("Messages")}
      tabindex="0"
      onScroll=${onScroll}
    >
      <div class="column">
        ${isBlank && html`<${Empty} icon="at" title=${t("Nothing said yet")} text=${t(advice)} />`}
        ${
          hasOlder &&
          html`<${Edge}
            key="older ${events[0].seq}"
            label=${t("Show older messages")}
            load=${() => feed.showOlder()}
          />`
        }
        ${blocks}
        ${
          hasNewer
            ? html`<${Edge}
              key="newer ${events.at(-1)?.seq}"
              label=${t("Show newer messages")}
              load=${() => feed.showNewer()}
            />`
            : html`<${Present} feed=${feed} room=${room} person=${person} sending=${sending} />`
        }
      </div>
    </div>
    ${
      (!isAtEnd || hasNewer) &&
      html`<button type="button" class="button to-end" onClick=${toEnd}>
        <${Icon} name="down" />
        ${t(room.approvals.length ? "Approval needed" : "Jump to the latest")}
      </button>`
    }
  </div>`;
}

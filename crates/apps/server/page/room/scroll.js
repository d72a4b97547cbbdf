// Keeps a thread where its reader wants it: at the end as it grows, and still as history loads
// above.
import { useEffect, useElement, useLayoutEffect, useRef, useState } from "../lib/ui.js";

const NEAR_END = 40;

/** @param {import("./feed.js").Log} log */
export function useScroll(log) {
  const scroller = useElement();
  const [isAtEnd, setAtEnd] = useState(true);
  const state = useRef({ isPinned: true, top: 0, first: 0, firstTop: 0 }).current;

  /** @param {boolean} isPinned */
  function pin(isPinned) {
    state.isPinned = isPinned;
    setAtEnd(isPinned);
    follow();
  }

  function follow() {
    const element = scroller.current;
    if (!element || !state.isPinned) return;
    element.scrollTop = element.scrollHeight;
    state.top = element.scrollTop;
  }

  function onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = /** @type {HTMLElement} */ (scroller.current);
    const isNearEnd = scrollHeight - scrollTop - clientHeight < NEAR_END;
    // The view also leaves the end when the thread grows. Only a move upwards means that the reader
    // has left it.
    if (isNearEnd || scrollTop < state.top) state.isPinned = isNearEnd && !log.hasNewer;
    state.top = scrollTop;
    setAtEnd(state.isPinned);
  }

  /** @param {number} seq */
  const find = (seq) =>
    /** @type {HTMLElement | null} */ (scroller.current?.querySelector(`[data-seq="${seq}"]`));

  useEffect(() => {
    const element = /** @type {HTMLElement} */ (scroller.current);
    const observer = new ResizeObserver(follow);
    for (const box of [element, ...element.children]) observer.observe(box);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const element = /** @type {HTMLElement} */ (scroller.current);
    const before = find(state.first);
    const first = /** @type {HTMLElement | null} */ (element.querySelector("[data-seq]"));
    if (before && before !== first && !state.isPinned) {
      element.scrollTop += before.offsetTop - state.firstTop;
    }
    state.first = Number(first?.dataset.seq);
    state.firstTop = first?.offsetTop ?? 0;
    follow();
  }, [log]);

  /** @param {number} seq */
  function reveal(seq) {
    const target = find(seq);
    if (!target) return;
    pin(false);
    target.scrollIntoView({ block: "center" });
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    onScroll();
  }

  return { scroller, isAtEnd, onScroll, pin, reveal };
}

// Gives a composer its voice, and the keys that work it from anywhere in the room.
import { useLayoutEffect, useMemo } from "../lib/ui.js";
import { Voice } from "./voice.js";

/**
 * @param {import("../room/feed.js").Feed} feed
 * @param {boolean} isTheirTurn
 * @param {Voice["composer"]} composer Only the first is kept.
 */
export function useVoice(feed, isTheirTurn, composer) {
  const voice = useMemo(() => new Voice(composer), []);
  useLayoutEffect(() => voice.follow(isTheirTurn));
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    function onKeyDown(event) {
      if (event.key === "Escape" && !event.defaultPrevented) voice.cancel();
      if (event.key !== "s" || !event.ctrlKey || !voice.state.value.isOn) return;
      event.preventDefault();
      if (!event.repeat) voice.press();
    }
    const leaving = new AbortController();
    const { signal } = leaving;
    addEventListener("keydown", onKeyDown, { signal });
    addEventListener("keyup", ({ key }) => (key === "s" || key === "Control") && voice.release(), {
      signal,
    });
    // A key that is let go in another window is never reported.
    addEventListener("blur", voice.release, { signal });
    addEventListener("pagehide", voice.turnOff, { signal });
    const unsubscribe = feed.subscribe(voice.read);
    return () => {
      leaving.abort();
      unsubscribe();
      voice.turnOff();
    };
  }, []);
  return voice;
}

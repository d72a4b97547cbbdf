// `/voice`, which the page carries out itself.
import { t } from "../lib/words.js";
import { toast } from "../parts/toasts.js";

/** @param {string} message */
export const isVoiceVerb = (message) => /^\/voice(\s|$)/i.test(message);

/**
 * Runs `/voice`. Alone, it switches speech on or off. `hands-free` and `aloud` each switch their
 * own option.
 * @param {import("./voice.js").Voice} voice
 * @param {string} message
 * @returns {boolean} Whether it was understood.
 */
export function runVoiceVerb(voice, message) {
  const words = message.toLowerCase().split(/\s+/).slice(1);
  const { isOn, isHandsFree, isAloud } = voice.state.value;
  if (words.join() === "off" || (isOn && !words.length)) {
    voice.turnOff();
    return true;
  }
  /** @type {Partial<import("./voice.js").Options>} */
  const options = {};
  for (const word of words) {
    if (word === "hands-free" || word === "handsfree") options.isHandsFree = !isHandsFree;
    else if (word === "aloud") options.isAloud = !isAloud;
    else if (["en", "es", "auto"].includes(word)) options.language = word;
    else if (word !== "on") {
      toast(t("Write it as /voice, or with any of: off, hands-free, aloud, en, es, auto."), {
        isError: true,
      });
      return false;
    }
  }
  voice.turnOn(options);
  return true;
}

// Reads replies aloud with the browser's voices, in the order that they came.
import { languageOf, sentencesOf } from "./spoken.js";

/**
 * A voice for the language. One on this machine comes first, since the others send the text to
 * their maker.
 * @param {string} language
 */
function voiceFor(language) {
  const voices = speechSynthesis
    .getVoices()
    .filter(({ lang, localService }) => localService && lang.startsWith(language));
  return (
    voices.find((voice) => voice.default) ??
    voices.find(({ lang }) => navigator.languages.includes(lang)) ??
    voices[0] ??
    null
  );
}

export class Speaker {
  /** @type {{text: string, lang: string}[]} */
  #waiting = [];
  /** @type {SpeechSynthesisUtterance | null} */
  #current = null;

  /** @param {{onDone: () => void, onFailed: () => void}} listener */
  constructor(listener) {
    this.listener = listener;
  }

  get isBusy() {
    return this.#current !== null || this.#waiting.length > 0;
  }

  /**
   * Queues a reply, which is not read until `resume` is called.
   * @param {string} safe A message's HTML.
   */
  add(safe) {
    const sentences = sentencesOf(safe);
    const lang = languageOf(sentences.join(" "));
    this.#waiting.push(...sentences.map((text) => ({ text, lang })));
  }

  resume() {
    const next = !this.#current && this.#waiting.shift();
    if (!next) return;
    if (!window.speechSynthesis) return this.listener.onFailed();
    const utterance = Object.assign(new SpeechSynthesisUtterance(next.text), {
      lang: next.lang,
      voice: voiceFor(next.lang),
    });
    utterance.addEventListener("end", () => {
      if (this.#current !== utterance) return;
      this.#current = null;
      if (this.isBusy) this.resume();
      else this.listener.onDone();
    });
    utterance.addEventListener("error", ({ error }) => {
      if (this.#current !== utterance) return;
      this.stop();
      // Another tab, or the system, may take the voice away.
      if (error === "interrupted" || error === "canceled") this.listener.onDone();
      else this.listener.onFailed();
    });
    this.#current = utterance;
    speechSynthesis.speak(utterance);
  }

  stop() {
    const wasSpeaking = this.#current !== null;
    this.#waiting = [];
    this.#current = null;
    if (wasSpeaking) speechSynthesis.cancel();
  }
}

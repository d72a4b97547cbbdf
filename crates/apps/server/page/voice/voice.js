// When to record, to transcribe and to read aloud. It keeps to the terminal's timings.
import { call, explain, path } from "../lib/api.js";
import { forBrowser } from "../lib/saved.js";
import { Cell } from "../lib/ui.js";
import { t } from "../lib/words.js";
import { Recording } from "./recording.js";
import { Speaker } from "./speaker.js";

/** The seconds of silence that end a recording. The other times below are in seconds too. */
const PAUSE = 1.5;
/** How long a recording waits for its first word. */
const WAITS = { byHand: 15, handsFree: 120 };
/** The longest recording. The server takes five minutes. */
const LONGEST = 299;
/** A press that is shorter than this is a tap. */
const HOLD = 0.5;
/** How long a recording goes on after it is told to end, to catch the last syllable. */
const TAIL = 0.2;

/**
 * @typedef {object} Options
 * @property {boolean} isHandsFree
 * @property {boolean} isAloud
 * @property {string} language If it is empty, the server's setting decides.
 */
/**
 * @typedef {object} Take
 * @property {Recording} recording
 * @property {boolean} isUnasked Hands-free started it, and not a press.
 * @property {number | null} heldSince The recording's own time when the button went down.
 * @property {number} endsAt The recording's own time at which it ends.
 */
/**
 * @typedef {object} Progress
 * @property {boolean} isOn
 * @property {boolean} isPaused Hands-free, it does not listen again until it is asked to.
 * @property {Take | null} take
 * @property {number} transcribing
 * @property {boolean} isSpeaking
 * @property {string} problem
 */

/** @returns {Options & Progress} */
const off = () => ({
  isOn: false,
  isHandsFree: false,
  isAloud: false,
  language: forBrowser.get("voice-language") ?? "",
  isPaused: false,
  take: null,
  transcribing: 0,
  isSpeaking: false,
  problem: "",
});

const silence = () =>
  t("No speech was heard. If you spoke, check that the microphone is not muted.");

export class Voice {
  state = new Cell(off());
  /**
   * What the microphone hears. It is kept apart from the state, as it changes many times a second.
   */
  heard = new Cell(/** @type {import("./ear.js").Heard | null} */ (null));

  #isTheirTurn = false;
  /** Counts cancellations, so that a late text is dropped. */
  #round = 0;
  #texts = Promise.resolve();
  #speaker = new Speaker({
    onDone: () => this.#set({}),
    onFailed: () => {
      this.#speaker.stop();
      this.#set({
        isAloud: false,
        problem: t(
          "This browser has no voice to read with. Install one in the system's speech settings, or use another browser.",
        ),
      });
    },
  });

  /**
   * @param {{
   *   onText: (text: string, isHandsFree: boolean) => void,
   *   isInSight: () => boolean,
   * }} composer
   */
  constructor(composer) {
    this.composer = composer;
  }

  /**
   * Changes the state, and starts or drops whatever follows from it.
   * @param {Partial<Options & Progress>} change
   */
  #set(change) {
    const state = { ...this.state.value, ...change, isSpeaking: this.#speaker.isBusy };
    const listens =
      state.isHandsFree &&
      !state.isPaused &&
      this.#isTheirTurn &&
      !state.isSpeaking &&
      !state.transcribing;
    // Others set agents to work too, and that must not cut off someone who has begun to speak.
    if (
      state.take?.isUnasked &&
      (!state.isHandsFree || (!listens && state.take.recording.heard.pause === null))
    ) {
      state.take.recording.close();
      state.take = null;
    }
    if (listens && !state.take) state.take = this.#record(true);
    this.state.set(state);
    // Speech waits while a recording is open, or the microphone would hear it.
    if (!state.take) this.#speaker.resume();
  }

  /** @param {Partial<Options>} options */
  turnOn(options) {
    if (options.language) forBrowser.set("voice-language", options.language);
    if (options.isAloud === false) this.#speaker.stop();
    this.#set({ ...options, isOn: true, isPaused: false, problem: "" });
  }

  turnOff = () => {
    this.#drop();
    this.state.set(off());
  };

  #drop() {
    this.#round++;
    this.#texts = Promise.resolve();
    this.state.value.take?.recording.close();
    this.#speaker.stop();
  }

  /** Drops the recording, its transcription and the speech. Returns whether there was any. */
  cancel = () => {
    const { take, transcribing, isSpeaking, isPaused } = this.state.value;
    const isHearing = take !== null || transcribing > 0;
    if (!isHearing && !isSpeaking) return false;
    this.#drop();
    this.#set({ take: null, transcribing: 0, isPaused: isPaused || isHearing });
    return true;
  };

  /**
   * Notes whether it is the person's turn to speak. Hands-free listens only while it is.
   * @param {boolean} isTheirTurn
   */
  follow(isTheirTurn) {
    if (this.#isTheirTurn === isTheirTurn) return;
    this.#isTheirTurn = isTheirTurn;
    this.#set({});
  }

  /** @param {RoomEvent} event */
  read = (event) => {
    if (
      !this.state.value.isAloud ||
      event.type !== "message" ||
      event.by.kind !== "agent" ||
      event.is_aside
    ) {
      return;
    }
    this.#speaker.add(event.html);
    this.#set({});
  };

  /** A tap starts or ends a recording, and holding records until `release`. */
  press() {
    const before = this.state.value.take;
    // If hands-free has heard nothing yet, the person means to start.
    if (before && !(before.isUnasked && before.recording.heard.pause === null)) {
      return this.finish();
    }
    this.#speaker.stop();
    const take = before ?? this.#record(false);
    Object.assign(take, { isUnasked: false, heldSince: take.recording.heard.seconds });
    this.#set({ take, isOn: true, isPaused: false, problem: "" });
  }

  release = () => {
    const { take } = this.state.value;
    if (!take || take.heldSince === null) return;
    if (take.recording.heard.seconds - take.heldSince >= HOLD) this.finish();
    take.heldSince = null;
    this.#set({});
  };

  /** Ends the recording and has it transcribed. */
  finish = () => {
    const { take } = this.state.value;
    if (!take) return;
    const { seconds } = take.recording.heard;
    if (seconds > 0) take.endsAt = Math.min(take.endsAt, seconds + TAIL);
    else this.cancel();
  };

  /** @param {boolean} isUnasked */
  #record(isUnasked) {
    /** @type {Take} */
    const take = { recording: new Recording(), isUnasked, heldSince: null, endsAt: LONGEST };
    const onUnplugged = () => {
      if (take.recording.heard.pause !== null) this.#transcribe(take);
      else this.#fail(take, t("No microphone was found. Connect one, then try again."));
    };
    this.heard.set(null);
    take.recording
      .open({ onSound: () => this.#judge(take), onUnplugged })
      .catch((error) => this.#fail(take, explain(error)));
    return take;
  }

  /** @param {Take} take */
  #judge(take) {
    const { heard } = take.recording;
    const { seconds, pause } = heard;
    this.heard.set(heard);
    // The microphone is never open without its indicator.
    if (!this.composer.isInSight()) this.cancel();
    else if (seconds >= take.endsAt) this.#transcribe(take);
    else if (take.heldSince !== null) return;
    else if (pause !== null && pause >= PAUSE) this.#transcribe(take);
    else if (pause === null && seconds >= (take.isUnasked ? WAITS.handsFree : WAITS.byHand)) {
      this.#fail(take, silence());
    }
  }

  /** @type {(take: Take, problem: string) => void} */
  #fail(take, problem) {
    take.recording.close();
    if (this.state.value.take === take) this.#set({ take: null, isPaused: true, problem });
  }

  /** @param {Take} take */
  #transcribe({ recording }) {
    const { language, transcribing } = this.state.value;
    const round = this.#round;
    recording.close();
    this.#set({ take: null, transcribing: transcribing + 1 });
    const ask = async () => {
      if (round !== this.#round) return;
      /** @type {Partial<Progress>} */
      let outcome = { problem: "" };
      try {
        const { text } = await call(
          "POST",
          language ? path`/transcribe?language=${language}` : path`/transcribe`,
          await recording.wav(),
        );
        if (round !== this.#round) return;
        if (text) {
          this.composer.onText(text, this.state.value.isHandsFree);
        } else {
          outcome = {
            problem: recording.heard.pause === null ? silence() : t("No words were made out."),
          };
        }
      } catch (error) {
        outcome = { problem: explain(error), isPaused: true };
      }
      if (round === this.#round) {
        this.#set({ ...outcome, transcribing: this.state.value.transcribing - 1 });
      }
    };
    this.#texts = this.#texts.then(ask);
  }
}

// Follows sound as it arrives: how loud it is, and when someone last spoke. It goes by loudness
// alone, which is enough to end a recording; the server decides what in it is speech.

/** The quietest level that counts as sound, in decibels under full scale. */
const FLOOR = -60;
const QUIETEST_SPEECH = -50;
/**
 * Speech is this many decibels louder than the quietest of the last few seconds, which a fan never
 * is.
 */
const ABOVE_NOISE = 12;
const NOISE_BLOCKS = 70;
/** This many of the last six blocks must be loud, so that a click does not count as a word. */
const VOICED_BLOCKS = 3;

/**
 * @typedef {object} Heard
 * @property {number} seconds
 * @property {number} level From 0 to 1.
 * @property {number | null} pause The seconds since the last speech, once there has been some.
 */

export class Ear {
  /** @type {Heard} */
  heard = { seconds: 0, level: 0, pause: null };
  /** @type {number[]} */
  #recent = [];

  /** @type {(block: Float32Array, rate: number) => Heard} */
  hear(block, rate) {
    const power = block.reduce((sum, sample) => sum + sample * sample, 0) / block.length;
    const loudness = Math.max(10 * Math.log10(power), FLOOR);
    this.#recent = [...this.#recent.slice(1 - NOISE_BLOCKS), loudness];
    const threshold = Math.max(Math.min(...this.#recent) + ABOVE_NOISE, QUIETEST_SPEECH);
    const isSpeech =
      this.#recent.slice(-6).filter((one) => one > threshold).length >= VOICED_BLOCKS;
    const { seconds, level, pause } = this.heard;
    const length = block.length / rate;
    this.heard = {
      seconds: seconds + length,
      // The level falls slowly, as a meter's needle does.
      level: Math.min(1, Math.max(1 - loudness / FLOOR, level - 0.1)),
      pause: isSpeech ? 0 : pause === null ? null : pause + length,
    };
    return this.heard;
  }
}

// One recording. Its sound is only ever in memory, and the microphone is open only while it lasts.
import { closeMedia, openMedia } from "../lib/media.js";
import { Ear } from "./ear.js";
import { wavOf } from "./wav.js";

export class Recording {
  #ear = new Ear();
  /** @type {Float32Array[]} */
  #blocks = [];
  #rate = 0;
  #isClosed = false;
  #release = () => {};

  get heard() {
    return this.#ear.heard;
  }

  /** @param {{onSound: () => void, onUnplugged: () => void}} listener */
  async open({ onSound, onUnplugged }) {
    const stream = await openMedia("microphone");
    // The browser may grant the microphone long after it was asked.
    if (this.#isClosed) return closeMedia(stream);
    this.#release = () => closeMedia(stream);
    const context = new AudioContext();
    this.#release = () => {
      closeMedia(stream);
      context.close();
    };
    for (const track of stream.getTracks()) track.addEventListener("ended", onUnplugged);
    await context.audioWorklet.addModule(new URL("tap.js", import.meta.url));
    if (this.#isClosed) return;
    this.#rate = context.sampleRate;
    const tap = new AudioWorkletNode(context, "tap", {
      channelCount: 1,
      channelCountMode: "explicit",
    });
    tap.port.addEventListener("message", ({ data }) => {
      if (this.#isClosed) return;
      this.#blocks.push(data);
      this.#ear.hear(data, this.#rate);
      onSound();
    });
    tap.port.start();
    // The tap puts out silence, but some browsers run only what leads to the speakers.
    context.createMediaStreamSource(stream).connect(tap).connect(context.destination);
    await context.resume();
  }

  close() {
    if (!this.#isClosed) this.#release();
    this.#isClosed = true;
  }

  wav() {
    return wavOf(this.#blocks, this.#rate);
  }
}

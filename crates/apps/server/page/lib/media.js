// Opens a microphone, a camera or a screen, or says what to do about it.
import { t } from "./words.js";

/** @typedef {"microphone" | "camera" | "screen"} Source */

/** @type {Record<Source, Record<"missing" | "refused" | "busy", import("./words.js").Phrase>>} */
const ADVICE = {
  microphone: {
    missing: "No microphone was found. Connect one, then try again.",
    refused:
      "This page may not use the microphone. Allow it in the browser's settings for this site, then try again.",
    busy: "The microphone could not be opened. Close other programs that use it, then try again.",
  },
  camera: {
    missing: "No camera was found. Connect one, then try again.",
    refused:
      "This page may not use the camera. Allow it in the browser's settings for this site, then try again.",
    busy: "The camera could not be opened. Close other programs that use it, then try again.",
  },
  screen: {
    missing: "This browser cannot share a screen. Use one on a computer.",
    refused:
      "The screen was not shared. Choose what to share when the browser asks, and let it record the screen in the system's settings.",
    busy: "The screen could not be captured. Let the browser record it in the system's settings, then try again.",
  },
};

/** @param {Source} source */
function request(source) {
  const devices = navigator.mediaDevices;
  if (source === "screen") return devices.getDisplayMedia({ video: { frameRate: 5 } });
  if (source === "camera") {
    return devices.getUserMedia({
      video: { width: 1280, frameRate: 10, facingMode: "environment" },
    });
  }
  return devices.getUserMedia({ audio: true });
}

/** @param {Source} source */
export async function openMedia(source) {
  if (!isSecureContext) {
    throw new Error(
      t(
        "Browsers allow the microphone, the camera and the screen only over HTTPS or on localhost. Open this server at such an address.",
      ),
    );
  }
  try {
    return await request(source);
  } catch (cause) {
    const { name } = /** @type {Error} */ (cause);
    const { missing, refused, busy } = ADVICE[source];
    // A browser that lacks the method throws a TypeError.
    if (["NotFoundError", "OverconstrainedError", "TypeError"].includes(name)) {
      throw new Error(t(missing), { cause });
    }
    throw new Error(
      t(["NotAllowedError", "SecurityError", "NotSupportedError"].includes(name) ? refused : busy),
      { cause },
    );
  }
}

/** @param {MediaStream} stream */
export function closeMedia(stream) {
  for (const track of stream.getTracks()) track.stop();
}

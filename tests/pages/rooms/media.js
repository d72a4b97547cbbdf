// Chromium with a made-up camera and microphone, and a record of what a page opens.
import { join } from "node:path";
import { launch } from "../browser.js";

const MICROPHONE = "microphone.wav";

// This browser grants every request, for the screen too.
export const withCamera = () =>
  launch("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream");

// This browser refuses a visit that was not given the permission. Each recording hears the file
// once, from its start.
export const withMicrophone = (stage) =>
  launch(
    "--use-fake-device-for-media-stream",
    "--deny-permission-prompts",
    `--use-file-for-fake-audio-capture=${join(stage.top, MICROPHONE)}%noloop`,
  );

// The pause before the words gives a busy machine time to start listening.
export function willHear(stage, text, voice = "en-us") {
  stage.run(
    ".",
    "espeak-ng",
    "-v",
    voice,
    "-s",
    "140",
    "-m",
    "-w",
    MICROPHONE,
    `<speak><break time="1500ms"/>${text}</speak>`,
  );
}

export function noteTracks(page) {
  return page.evaluate(() => {
    window.tracks = [];
    for (const method of ["getUserMedia", "getDisplayMedia"]) {
      const open = navigator.mediaDevices[method].bind(navigator.mediaDevices);
      navigator.mediaDevices[method] = async (wanted) => {
        const stream = await open(wanted);
        window.tracks.push(...stream.getTracks());
        return stream;
      };
    }
  });
}

export const capturesNothing = (page) =>
  page.waitForFunction(
    () => window.tracks.length > 0 && window.tracks.every((track) => track.readyState === "ended"),
  );

export const holds = (page, pattern) =>
  page.waitForFunction((wanted) => wanted.test(document.getElementById("composer").value), pattern);

// A click that a busy machine draws out would count as holding the button.
export const tapMicrophone = (page) => page.getByRole("button", { name: "Dictate" }).press("Enter");

export async function enter(stage, person, room, options) {
  const page = await stage.signIn(person, options);
  await page.goto(`${stage.url}#/rooms/${room}`);
  await page.getByRole("log").waitFor();
  await noteTracks(page);
  return page;
}

// Speech from espeak-ng, through Chromium's microphone and real Whisper weights, into the composer.
// Usage: GREMIO_VOICE_MODEL=tiny node whisper.js BINARY
import assert from "node:assert/strict";
import { say, sees } from "./checks.js";
import { capturesNothing, enter, tapMicrophone, willHear, withMicrophone } from "./media.js";
import { onStage } from "./stage.js";

const FOR_THE_MODEL =
  /^(HF_HOME|HF_HUB_.*|SSL_CERT_.*|.*_proxy|GREMIO_VOICE_MODEL|GREMIO_OFFLINE)$/i;
// The first run downloads the weights.
const TIMEOUT = 300_000;

await onStage(async (stage) => {
  Object.assign(
    stage.env,
    Object.fromEntries(Object.entries(process.env).filter(([name]) => FOR_THE_MODEL.test(name))),
  );
  await stage.serve();
  const owner = await stage.person("owner");
  const { id: room } = await owner.api("POST", "rooms", { title: "Dictation", agents: [] });
  const page = await enter(stage, owner, room, { permissions: ["microphone"] });
  willHear(stage, "Good morning, my friend. Please open the window and close the door.");
  await say(page, "/voice en");
  await tapMicrophone(page);
  await sees(page, /^Recording$/);
  await page.waitForFunction(
    () => document.getElementById("composer").value || document.querySelector(".voice .problem"),
    null,
    { timeout: TIMEOUT },
  );
  const text = await page.locator("#composer").inputValue();
  // A busy machine drops a little of the sound, and a word with it.
  const words = ["morning", "friend", "please", "open", "window", "close", "door"].filter((word) =>
    text.toLowerCase().includes(word),
  );
  assert.ok(words.length >= 4, text);
  await capturesNothing(page);
  const { events } = await owner.api("GET", `rooms/${room}/log`);
  assert.deepEqual(
    events.filter(({ type }) => type === "message"),
    [],
  );
  stage.assertQuiet({ refusals: /^$/ });
}, withMicrophone);

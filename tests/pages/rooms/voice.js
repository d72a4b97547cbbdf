// Push to talk, hands-free and reading aloud, with a scripted transcriber.
// Usage: node voice.js BINARY
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { launch } from "../browser.js";
import { assertUsable, loses, PHONE, press, say, sees } from "./checks.js";
import { capturesNothing, enter, holds, tapMicrophone, willHear, withMicrophone } from "./media.js";
import { onStage } from "./stage.js";

const REPLY =
  "Ya está hecho en `buscar_todo()`, con `rm -rf $(pwd)`.\n\n```\nlet secreto = 1;\n```\n\nMira https://a.example/b la guía. Y nada más.";

// Starts a transcriber that answers with `texts` in turn, and then with nothing.
async function startTranscriber() {
  const texts = [];
  const forms = [];
  const server = createServer(async (request, response) => {
    forms.push(String(await buffer(request)));
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ text: texts.shift() ?? "" }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/v1`, texts, forms };
}

async function hold(page, seconds) {
  await page.getByRole("button", { name: "Dictate" }).hover();
  await page.mouse.down();
  await page.waitForFunction(
    (least) => parseInt(document.querySelector(".voice .figure")?.textContent) >= least,
    seconds,
  );
  await page.mouse.up();
}

async function pushToTalk(stage, page, transcriber) {
  await say(page, "/voice loudly");
  await sees(page, "Write it as /voice");
  await say(page, "/voice es");
  willHear(stage, "");
  await hold(page, 1);
  await sees(page, "No speech was heard.");
  assert.deepEqual(
    [transcriber.forms.length, await page.locator("#composer").inputValue()],
    [0, ""],
  );

  willHear(stage, "Buenos días a todos.", "es");
  transcriber.texts.push("buenos días");
  await page.locator("#composer").fill("Hola,");
  const sent = page.waitForRequest("**/api/transcribe?language=es");
  await hold(page, 3);
  await sent;
  await holds(page, /^Hola, buenos días$/);
  await capturesNothing(page);
}

// Chromium has no voice without a speech server, so the script plays that part.
function noteSpeech(page) {
  return page.evaluate(() => {
    Object.assign(window, { said: [], isCancelled: false });
    speechSynthesis.speak = (utterance) => {
      window.said.push([utterance.lang, utterance.text]);
      if (window.said.length < 3) setTimeout(() => utterance.dispatchEvent(new Event("end")));
    };
    speechSynthesis.cancel = () => (window.isCancelled = true);
  });
}

async function handsFree(stage, page, transcriber) {
  await noteSpeech(page);
  transcriber.texts.push("Arregla la búsqueda.");
  stage.model.script("build", [REPLY]);
  await say(page, "/voice hands-free aloud");
  await sees(page.getByRole("log"), "Arregla la búsqueda.");
  await page.waitForFunction(() => window.said.length === 3);
  assert.deepEqual(await page.evaluate(() => window.said), [
    ["es", "Ya está hecho en buscar todo, con."],
    ["es", "Mira la guía."],
    ["es", "Y nada más."],
  ]);
  // The microphone stays closed, or it would hear the speech.
  await capturesNothing(page);
  await assertUsable(page);
  await press(page, "Stop reading");
  assert.ok(await page.evaluate(() => window.isCancelled));
  await sees(page, /^Recording$/);
  await page.keyboard.press("Escape");
  await sees(page, "Hands-free is paused.");
  await capturesNothing(page);
  await say(page, "/voice");
  await loses(page, "Hands-free");
}

async function aRefusalSaysWhatToDo(page) {
  await page.getByRole("button", { name: "Dictar" }).tap();
  await sees(page, "no tiene permiso para usar el micrófono. Dáselo en los ajustes");
  await assertUsable(page);
  await press(page, "Compartir tu cámara");
  await sees(page, "no tiene permiso para usar la cámara. Dáselo en los ajustes");
}

// On a machine that has a microphone, this browser is denied it instead.
async function soDoesAMissingMicrophone(page) {
  await tapMicrophone(page);
  await sees(page, /No microphone was found\. Connect one|may not use the microphone\. Allow it/);
}

await onStage(async (stage) => {
  const transcriber = await startTranscriber();
  stage.env.GREMIO_VOICE_URL = transcriber.url;
  await stage.serve();
  const owner = await stage.person("owner");
  const { id: room } = await owner.api("POST", "rooms", { title: "Dictation", agents: ["build"] });
  const page = await enter(stage, owner, room, { permissions: ["microphone"] });
  await pushToTalk(stage, page, transcriber);
  await handsFree(stage, page, transcriber);
  const { events } = await owner.api("GET", `rooms/${room}/log`);
  assert.deepEqual(
    events.filter(({ type }) => type === "message").map(({ text }) => text),
    ["Arregla la búsqueda.", REPLY],
  );
  await aRefusalSaysWhatToDo(await enter(stage, owner, room, { ...PHONE, locale: "es-ES" }));

  await stage.browser.close();
  stage.browser = await launch();
  await soDoesAMissingMicrophone(await enter(stage, owner, room));
  // `/voice` would be refused if it were sent.
  stage.assertQuiet({ refusals: /^$/ });
}, withMicrophone);

// A followed file and a shared camera, seen by two people, one on a phone.
// Usage: node devices.js BINARY
import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import {
  assertInert,
  assertUsable,
  follow,
  loses,
  MARKUP,
  PHONE,
  press,
  say,
  sees,
} from "./checks.js";
import { capturesNothing, enter, withCamera } from "./media.js";
import { onStage } from "./stage.js";

const card = (page, name) => page.getByRole("group", { name, exact: true });
const picture = (page, name) => page.getByRole("img", { name: `Latest frame of ${name}` });

async function aFileIsFollowedAndWatched(stage, owner, guest) {
  const append = (text) => appendFileSync(join(stage.top, "project/app.log"), text);
  const onBoth = (text) => Promise.all([owner, guest].map((page) => sees(card(page, "log"), text)));
  await say(owner, "/watch log ERROR find the cause");
  await onBoth("File · Attached by owner");
  await onBoth("Disconnected");
  await onBoth("ERROR wakes build: find the cause");
  append("temp=20 rpm=900\ntemp=23.5 rpm=1200\ntemp=21 rpm=1100\n");
  await onBoth(/^Connected$/);
  for (const page of [owner, guest]) {
    await card(page, "log").getByRole("img", { name: "temp, from 20 to 23.5" }).waitFor();
  }

  stage.model.script("build", ["The fan has stalled."]);
  append(`ERROR ${MARKUP}\n`);
  await onBoth(MARKUP);
  await sees(guest, "The fan has stalled.");
  await onBoth("1 wake");
  await assertInert(guest);
  await assertUsable(guest);
  await press(guest, "Stop watching");
  await sees(owner, "guest ended a watch on log");
  await loses(card(owner, "log"), "wakes build");

  await owner.evaluate(async () => {
    const { options } = await import("/page/vendor/preact.js");
    window.drawn = new Set();
    const before = options.diffed;
    options.diffed = (node) => {
      window.drawn.add(node.type?.name);
      before?.(node);
    };
  });
  // Until a draw that is the device's alone, the end of the watch may still be arriving.
  let drawn = ["Thread"];
  for (let round = 0; round < 10 && drawn.includes("Thread"); round++) {
    await owner.evaluate(() => window.drawn.clear());
    append(`${"temp=22 rpm=1000\n".repeat(round ? 1 : 60_000)}round ${round}\n`);
    await onBoth(`round ${round}`);
    drawn = await owner.evaluate(() => [...window.drawn]);
  }
  assert.deepEqual(
    ["Device", "Thread", "Composer"].filter((name) => drawn.includes(name)),
    ["Device"],
  );
  await onBoth("dropped");
}

async function aCameraIsSeenAndStopped(stage, owner, guest) {
  await press(owner, "Share your camera");
  await sees(owner, "You are sharing your camera");
  await sees(card(guest, "owner-camera"), "owner is sharing their camera");
  const canvas = picture(guest, "owner-camera");
  const [red, green, blue] = await canvas.evaluate((element) => [
    ...element.getContext("2d").getImageData(element.width - 5, element.height - 5, 1, 1).data,
  ]);
  assert.ok(
    green > red + 50 && green > blue + 50,
    `Chromium's camera shows green, not ${[red, green, blue]}`,
  );

  stage.model.script("build", [{ tool: "device", name: "owner-camera" }], ["It is green."]);
  await say(owner, "What is on @owner-camera?");
  await sees(guest, "It is green.");
  const [before, after] = stage.model.imagesSent("build").slice(-2);
  assert.deepEqual([before.length, after.length], [0, 1]);
  assert.match(after[0], /^data:image\/jpeg;base64,\/9j\/.{2000}/);
  await assertUsable(owner);

  // On a phone the panel covers the thread, but not what is live.
  await press(guest, "Members and attachments");
  await press(card(guest, "owner-camera"), "Detach owner-camera");
  await capturesNothing(owner);
  await loses(owner, "You are sharing your camera");
  await press(card(guest, "log"), "Detach log");
  await owner.getByRole("region", { name: "Live devices" }).waitFor({ state: "detached" });
}

async function stoppingOrLeavingEndsAShare(owner, guest, removeGuest) {
  await press(owner, "Share your camera");
  await card(guest, "owner-camera").waitFor();
  await press(owner, "Stop sharing");
  await capturesNothing(owner);
  await card(guest, "owner-camera").waitFor({ state: "detached" });

  await press(owner, "Share your screen");
  await picture(guest, "owner-screen").waitFor();
  await follow(owner, "Inbox");
  await capturesNothing(owner);
  await card(guest, "owner-screen").waitFor({ state: "detached" });

  await press(guest, "Members and attachments");
  await press(guest, "Share your camera");
  await picture(guest, "guest-camera").waitFor();
  await removeGuest();
  await sees(guest, "You are not in this room");
  await capturesNothing(guest);
}

await onStage(async (stage) => {
  stage.write({ "project/gremio.toml": '[devices.log]\nfile = "app.log"\n' });
  await stage.serve();
  const host = await stage.person("owner");
  const { id: room } = await host.api("POST", "rooms", { title: "Bench", agents: ["build"] });
  const invited = await stage.person("guest", host, { room });
  const [owner, guest] = await Promise.all([
    enter(stage, host, room),
    enter(stage, invited, room, PHONE),
  ]);
  await aFileIsFollowedAndWatched(stage, owner, guest);
  await aCameraIsSeenAndStopped(stage, owner, guest);
  await stoppingOrLeavingEndsAShare(owner, guest, () =>
    host.api("DELETE", `rooms/${room}/people/guest`),
  );
  // A preview may ask before the first frame, and a frame may be on its way when the share or the
  // access ends.
  stage.assertQuiet({ refusals: /40[34]/ });
}, withCamera);

// A page that outlives its server, and one that outlives its access. Usage: node access.js BINARY
import assert from "node:assert/strict";
import { assertUsable, follow, loses, press, say, sees } from "./checks.js";
import { onStage } from "./stage.js";

const COUNT = 130;

async function nothingIsLostOverARestart(stage, owner, page, post) {
  const streams = [];
  page.on("request", (request) => request.url().includes("/events") && streams.push(request.url()));
  await post("before the crash");
  await sees(page, "before the crash");
  const { seq } = await post("the last one seen");
  await sees(page, "the last one seen");
  // The page stays cut off until something has been said without it.
  await page.route("**/api/**", (route) => route.abort("connectionrefused"));
  await stage.kill();
  await sees(page, "Reconnecting.");
  await say(page, "written while cut off");
  await sees(page, "sending…");
  await assertUsable(page);
  await stage.serve();
  await post("missed while cut off");
  await page.unrouteAll();
  await sees(page.locator(".prose"), "missed while cut off");
  await sees(page.locator(".prose"), "written while cut off");
  await loses(page, "Reconnecting.");
  assert.deepEqual((await page.locator(".prose").allInnerTexts()).slice(-4), [
    "before the crash",
    "the last one seen",
    "missed while cut off",
    "written while cut off",
  ]);
  assert.match(streams.at(-1), new RegExp(`after=${seq}$`));
  assert.equal((await owner.api("GET", "search?q=written")).results.length, 1);
}

async function olderMessagesLoadOnTheWayUp(page) {
  await sees(page, `line ${COUNT}.`);
  assert.equal(await page.getByText("line 1.").count(), 0);
  await page.getByRole("log").press("Home");
  await page.getByText("line 1.").waitFor({ state: "attached" });
  await press(page, "Jump to the latest");
  await loses(page, "Jump to the latest");
}

async function accessEnds(stage, ownersPage, page, room) {
  await ownersPage.goto(`${stage.url}#/rooms/${room}`);
  await press(ownersPage, "Manage guest");
  await ownersPage.getByRole("dialog").getByLabel("Role").selectOption("viewer");
  await press(ownersPage, "Save");
  await sees(page, "You are a viewer here");
  assert.equal(await page.locator("#composer").count(), 0);

  await press(ownersPage, "Manage guest");
  await press(ownersPage, "Remove from the room");
  await press(ownersPage, "Remove");
  await sees(page, "You are not in this room");
  await loses(page, "Plans");
  assert.doesNotMatch(await page.locator("body").innerText(), /before the crash/);
  await assertUsable(page);

  await say(ownersPage, "/invite guest");
  await sees(page, "before the crash");
  await follow(ownersPage, "Settings");
  await follow(ownersPage, "People");
  await ownersPage.getByLabel("Role of guest").waitFor();
  await assertUsable(ownersPage);
  await press(ownersPage, "Remove guest");
  await press(ownersPage, "Remove");
  await sees(page, "You are signed out");
  assert.doesNotMatch(await page.locator("body").innerText(), /before the crash|Plans/);
}

async function tokensAreMadeAndRevoked(stage, page) {
  await follow(page, "API tokens");
  await press(page, "New token");
  await page.getByLabel("What it is for").fill("nightly");
  await press(page, "Create");
  const token = await page.getByRole("textbox", { name: "Token" }).inputValue();
  assert.equal((await stage.api(token, "GET", "me")).name, "owner");
  await page.keyboard.press("Escape");
  await sees(page, "nightly");
  await assertUsable(page);
  await press(page, "Revoke: nightly");
  await press(page, "Revoke");
  await sees(page, "No tokens.");
  await assert.rejects(stage.api(token, "GET", "me"), /401/);

  await follow(page, "General");
  await press(page, "Sign out");
  await press(page.getByRole("dialog"), "Sign out");
  await sees(page, "You are signed out");
}

await onStage(async (stage) => {
  await stage.serve();
  const owner = await stage.person("owner");
  const spent = stage.link;
  const { id: room } = await owner.api("POST", "rooms", { title: "Plans", agents: [] });
  const post = (text) => owner.api("POST", `rooms/${room}/messages`, { text });
  for (let line = 1; line <= COUNT; line++) await post(`line ${line}.`);
  const page = await stage.signIn(await stage.person("guest", owner, { room }));
  await olderMessagesLoadOnTheWayUp(page);
  await nothingIsLostOverARestart(stage, owner, page, post);
  const ownersPage = await stage.signIn(owner);
  await accessEnds(stage, ownersPage, page, room);
  await tokensAreMadeAndRevoked(stage, ownersPage);
  await page.goto(spent);
  await sees(page, "This link no longer works");
  await assertUsable(page);
  stage.assertQuiet({ refusals: /401|404|net::ERR_/ });
});

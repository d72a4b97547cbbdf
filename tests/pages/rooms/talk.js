// Two people and two agents in a room, from the owner's link on. Usage: node talk.js BINARY
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assertInert, assertUsable, follow, loses, MARKUP, press, say, sees } from "./checks.js";
import { gate } from "./model.js";
import { onStage } from "./stage.js";

const FILES = {
  "project/.agents/agents/judge.md":
    "---\ndescription: Reviews a change.\nmode: subagent\n---\n## Output\n\nThe first line is `PASS` or `FAIL`. Then one line for each finding:\n\n```\nfile:start-end:description\n```\n",
  "project/.agents/skills/playbook/SKILL.md": `---\ndescription: "How we price ${MARKUP}"\n---\nRound every price up.\n`,
  "project/gremio.toml": '[permission]\nedit = "ask"\n',
  "project/prices.js": "export const tea = 1;\nexport const coffee = 2;\n",
};
const thread = (page) => page.getByRole("log");
const panel = (page) => page.getByRole("region", { name: "Members and attachments" });

async function joinAs(stage, link, name) {
  const page = await stage.visit(link);
  await page.getByLabel("Your name").fill(name);
  await page.keyboard.press("Enter");
  await page.locator(".shell").waitFor();
  return page;
}

async function arrive(stage) {
  const owner = await joinAs(stage, stage.link, "owner");
  await press(owner, "Create a room");
  await owner.getByLabel("Title").fill("Prices");
  await owner.getByRole("checkbox", { name: "build" }).check();
  await assertUsable(owner);
  await press(owner, "Create");
  await sees(owner, "Nothing said yet");
  await assertUsable(owner);
  await press(owner, "Invite people");
  await press(owner, "Invite someone new by link");
  await owner.getByRole("dialog").getByLabel("Room").selectOption("");
  await press(owner, "Create link");
  const guest = await joinAs(stage, await owner.getByLabel("Works once").inputValue(), "guest");
  await owner.keyboard.press("Escape");
  await sees(guest, "No rooms yet");
  return { owner, guest };
}

async function menusFilterAndComplete({ owner }) {
  const composer = owner.getByRole("textbox", { name: "Message" });
  const option = (name) => owner.getByRole("option", { name });
  const holds = (text) =>
    owner.waitForFunction((wanted) => document.getElementById("composer").value === wanted, text);
  await composer.pressSequentially("/");
  await option("rename").waitFor();
  await composer.pressSequentially("ren");
  await option("leave").waitFor({ state: "detached" });
  await composer.press("Tab");
  await holds("/rename ");
  await owner.keyboard.insertText(`Prices ${MARKUP}`);
  await composer.press("Enter");
  await owner.getByRole("heading", { name: `Prices ${MARKUP}`, level: 1 }).waitFor();

  await composer.pressSequentially("@");
  await option(`How we price ${MARKUP}`).waitFor();
  await composer.press("ArrowDown");
  await owner.locator("#composer[aria-activedescendant=option-1]").waitFor();
  await assertUsable(owner);
  await assertInert(owner);
  await composer.pressSequentially("playb");
  await composer.press("Tab");
  await holds("@playbook ");
}

async function strangersAreOfferedAnInvitation({ owner, guest }, { model }) {
  // Headless Chromium shows no notifications, and every page of its own has the focus.
  await guest.evaluate(() => {
    document.hasFocus = () => false;
    window.Notification = class extends EventTarget {
      static permission = "default";
      static requestPermission = async () => (this.permission = "granted");
      constructor(title, { body }) {
        super();
        window.notified = `${title}: ${body}`;
      }
    };
  });
  await follow(guest, "Settings");
  await press(guest, "Turn on");
  await sees(guest, /^On$/);

  model.script("judge", [`FAIL\nprices.js:1-2:tea is too cheap ${MARKUP}`]);
  await say(owner, `@guest @judge check @prices.js by @playbook ${MARKUP}`);
  await sees(owner, "guest and judge are not in this room.");
  await assertUsable(owner);
  await owner.keyboard.press("Enter");
  await sees(owner.locator(".verdict.is-fail"), `tea is too cheap ${MARKUP}`);
  assert.match(model.lastRequest("judge"), /Round every price up/);
  assert.equal(model.lastRequest("build"), undefined, "only a mentioned agent answers");

  await guest.getByRole("link", { name: /^Prices.*2 unread, 1 for you/ }).waitFor();
  await guest.waitForFunction(() => window.notified?.includes("@guest @judge check"));
  await follow(guest, /^Inbox.*1 unread/);
  await sees(guest.locator(".found"), `by @playbook ${MARKUP}`);
  await assertUsable(guest);
  await guest.locator(".found a").click();
  await sees(guest.locator(".is-target"), MARKUP);
  await guest.getByRole("link", { name: "Inbox", exact: true }).waitFor();
  await owner.getByRole("img", { name: "Here now: guest and owner" }).waitFor();
}

async function aReplyStreamsAndAsks({ owner, guest }, { model, top }) {
  const rest = gate();
  model.script(
    "build",
    ["Let me look.", { tool: "read", path: "prices.js" }],
    [{ tool: "edit", path: "prices.js", old: "tea = 1;", new: `tea = 3; // ${MARKUP}` }],
    [
      `**Tea** ${MARKUP} costs`,
      rest,
      " **three** now.\n\n## Prices\n\n| Drink | Price |\n|---|---|\n| tea | `3` |\n\n- [run](javascript:alert(3))\n- ![seen](http://127.0.0.1:9/x.png)\n\n```js\nconst tea = 3;\n```",
    ],
  );
  await say(owner, "@build raise it");
  await sees(guest, "Waiting for owner or an owner of the room.");
  assert.equal(await guest.getByRole("button", { name: "Allow once" }).count(), 0);
  await sees(
    owner.getByRole("group", { name: "Approval needed" }),
    `+export const tea = 3; // ${MARKUP}`,
  );
  await assertUsable(owner);
  await press(owner, "Allow once");
  for (const page of [owner, guest]) {
    await sees(page.locator(".is-streaming"), `Tea ${MARKUP} costs`);
  }
  await sees(owner.locator(".is-streaming strong"), "Tea");
  await assertInert(owner);
  await guest.reload();
  await sees(guest.locator(".is-streaming"), `Tea ${MARKUP} costs`);
  rest.open();
  await guest.getByRole("cell", { name: "tea" }).waitFor();
  await sees(guest.locator(".prose strong"), "three");
  assert.equal(await guest.locator(".is-streaming").count(), 0);
  await sees(guest, "owner allowed once");
  await sees(guest.getByRole("group", { name: "Changes to prices.js" }), "-export const tea = 1;");
  assert.match(readFileSync(join(top, "project/prices.js"), "utf8"), /tea = 3/);

  const call = guest.locator("details", { has: guest.getByText("read", { exact: true }) });
  assert.doesNotMatch(await call.innerText(), /coffee/);
  await call.locator("summary").press("Enter");
  await sees(call, "coffee = 2");

  model.script(
    "build",
    [{ tool: "edit", path: "prices.js", old: "coffee = 2", new: "coffee = 9" }],
    ["Coffee stays."],
  );
  await say(guest, "@build and coffee");
  await press(guest, "Refuse…");
  await guest.getByLabel("Reason").fill("Too dear");
  await guest.keyboard.press("Enter");
  await sees(owner, "Coffee stays.");
  await owner.locator("#spoken[aria-live]").getByText("build: Coffee stays.").waitFor();
  assert.match(model.lastRequest("build"), /Too dear/);
}

async function thePanelShowsWhatAgentsHold({ owner, guest }, { model }) {
  const name = "<img src=x onerror=alert(4)>.csv";
  await guest
    .locator("input[type=file]")
    .setInputFiles({ name, mimeType: "text/csv", buffer: Buffer.from("drink,sold\ntea,4\n") });
  await sees(panel(owner), "onerror");
  await sees(panel(owner).locator("pre"), "sold");
  assert.ok(
    Number(
      await owner.getByRole("meter", { name: "Context of build" }).getAttribute("aria-valuenow"),
    ) > 0,
  );
  await sees(
    panel(owner)
      .getByRole("listitem")
      .filter({ hasText: /guest\s*Member/ }),
    "$0.0",
  );
  await assertUsable(owner);
  await say(owner, "/context");
  await sees(owner.getByRole("dialog", { name: "Context" }), "System prompt");
  await assertUsable(owner);
  await owner.keyboard.press("Escape");

  assert.match(model.lastRequest("build"), /Round every price up/);
  await press(guest, "Detach playbook");
  await loses(panel(owner), "playbook");
  const never = gate();
  model.script("build", ["Thinking it over", never]);
  await say(owner, "@build anything else?");
  await sees(guest, "Thinking it over");
  assert.doesNotMatch(model.lastRequest("build"), /Round every price up/);
  await press(guest, "Stop build");
  await sees(thread(owner), "build was interrupted");
  for (const page of [owner, guest]) await assertInert(page);
}

async function historyIsSearchedAndCopied({ owner }) {
  await owner.getByRole("button", { name: "Skip to the content" }).press("Enter");
  await owner.locator("main:focus").waitFor();
  await owner.keyboard.press("Control+k");
  await owner.getByRole("searchbox").fill("COFFEE stays");
  await sees(owner.locator("mark"), "stays");
  await assertUsable(owner);
  await follow(owner, "Coffee stays.");
  await sees(owner.locator(".is-target"), "Coffee stays.");
  const [download] = await Promise.all([owner.waitForEvent("download"), say(owner, "/export")]);
  assert.match(readFileSync(await download.path(), "utf8"), /Coffee stays\./);
  await say(owner, "/fork");
  await owner.getByRole("heading", { name: /\(fork\)$/ }).waitFor();
  await sees(thread(owner), "Coffee stays.");
}

await onStage(async (stage) => {
  stage.write(FILES);
  await stage.serve();
  const pages = await arrive(stage);
  await menusFilterAndComplete(pages);
  await strangersAreOfferedAnInvitation(pages, stage);
  await aReplyStreamsAndAsks(pages, stage);
  await thePanelShowsWhatAgentsHold(pages, stage);
  await historyIsSearchedAndCopied(pages);
  // Two refusals are expected: a name is needed, and then an invitation is offered.
  stage.assertQuiet({ refusals: /409/ });
});

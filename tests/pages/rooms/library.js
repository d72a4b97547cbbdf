// The library page, with a marketplace in a git repository. Usage: node library.js BINARY
import assert from "node:assert/strict";
import { join } from "node:path";
import { assertInert, assertUsable, follow, loses, MARKUP, press, say, sees } from "./checks.js";
import { onStage } from "./stage.js";

const skill = (name, description, body, more = "") =>
  `---\nname: ${name}\ndescription: "${description}"\n${more}---\n${body}\n`;
const pricing = (rule) =>
  skill(
    "pricing",
    `Use when setting a price ${MARKUP}`,
    `# Pricing\n\n${rule}\n\nSee [the table](missing.md). ${MARKUP}`,
    "license: MIT\n",
  );
const BASELINE = {
  suites: [{ name: "prices", variants: [{ name: "with", pass_rate: 0.9, passed: 9, failed: 1 }] }],
};

const dialog = (page) => page.getByRole("dialog");

async function agree(page, action) {
  await press(dialog(page), action);
  await dialog(page).waitFor({ state: "detached" });
}

function stock(stage) {
  stage.git("home", "init", "-qb", "main", "--bare", "../market.git");
  stage.write({
    "home/.gitconfig": "[user]\nname = publisher\nemail = publisher@example.invalid\n",
    "project/gremio.toml": `[marketplaces]\nhouse = "file://${join(stage.top, "market.git")}"\n`,
    "project/.agents/skills/naming/SKILL.md": skill(
      "naming",
      "Use when naming a product.",
      "Names are short.",
    ),
    "author/.agents/skills/pricing/SKILL.md": pricing("Round every price up."),
    "author/.agents/skills/pricing/round.sh": "#!/bin/sh\necho 1\n",
    "author/.agents/skills/pricing/evals/baseline.json": JSON.stringify(BASELINE),
    "author/.agents/skills/shipping/SKILL.md": skill(
      "shipping",
      "Use when sending a parcel.",
      "Weigh it first.",
    ),
  });
  const publish = (name) =>
    stage.run(
      "author",
      stage.binary,
      "publish",
      name,
      "--to",
      `file://${join(stage.top, "market.git")}`,
    );
  ["pricing", "shipping"].forEach(publish);
  return publish;
}

// Returns the request that `build` sends in a new room of the member's.
async function requestInANewRoom(stage, member, page) {
  const back = page.url();
  const { id } = await member.api("POST", "rooms", { title: "Trial", agents: ["build"] });
  stage.model.script("build", ["Heard."]);
  await page.goto(`${stage.url}#/rooms/${id}`);
  await say(page, "hello");
  await sees(page, "Heard.");
  await page.goto(back);
  return stage.model.lastRequest("build");
}

async function equip(page, name, isOn) {
  await Promise.all([
    page.waitForResponse("**/api/library/agents/**"),
    page.getByRole("checkbox", { name }).setChecked(isOn),
  ]);
  await page.locator(".choices[aria-busy=false]").waitFor();
  assert.equal(await page.getByRole("checkbox", { name }).isChecked(), isOn);
}

async function addAndEquip(stage, member, page) {
  await follow(page, "Marketplaces");
  await sees(page, `Use when setting a price ${MARKUP}`);
  await sees(page, "shipping");
  await assertUsable(page);
  await page.getByRole("searchbox").fill("price");
  await loses(page, "shipping");
  await press(page, "Add pricing");
  const shown = [
    "MIT",
    "in every request",
    "round.sh",
    "missing.md",
    "90% passed",
    "The publisher's claim. Nobody has verified it.",
    MARKUP,
  ];
  for (const text of shown) await sees(dialog(page), text);
  await assertUsable(page);
  await assertInert(page);
  assert.ok(
    (await member.api("GET", "library")).items.every(({ name }) => name !== "pricing"),
    "a preview changes nothing",
  );
  await agree(page, "Add");
  await follow(page, "In your library");
  await sees(page.locator(".prose"), MARKUP);
  await equip(page, "build", true);
  await assertUsable(page);
  await assertInert(page);
  assert.match(await requestInANewRoom(stage, member, page), /Round every price up/);
}

async function updateAndUnequip(stage, member, page, publish) {
  stage.write({
    "author/.agents/skills/pricing/SKILL.md": pricing("Round every price down."),
    "author/.agents/skills/pricing/round.sh": "#!/bin/sh\necho 0\n",
  });
  publish("pricing");
  await press(page, "Update pricing");
  for (const text of ["New, or changed, that could run", "1.0.1"]) await sees(dialog(page), text);
  await sees(dialog(page).locator(".is-added"), "Round every price down.");
  await assertUsable(page);
  await agree(page, "Update");
  await sees(page.locator(".prose"), "Round every price down.");
  await follow(page, "Available to you");
  await page.getByRole("link", { name: "build", exact: true }).click();
  await equip(page, "pricing", false);
  assert.doesNotMatch(await requestInANewRoom(stage, member, page), /Round every price/);
}

async function forkEditAndPublish(stage, page) {
  await follow(page, "Available to you");
  await sees(page, "Use when naming a product.");
  await assertUsable(page);
  await page.getByRole("searchbox").fill("NAMING");
  await loses(page.locator(".wares"), "pricing");
  await follow(page, "naming");
  await press(page, "Fork naming");
  await page.getByLabel("Name of your copy").fill("labels");
  await dialog(page).getByRole("heading", { name: "labels" }).waitFor();
  await agree(page, "Fork");
  await follow(page, "Edit");
  const editor = page.getByLabel("Markdown, with its frontmatter");
  await editor.fill((await editor.inputValue()).replace("Names are short.", "Labels are long."));
  await assertUsable(page);
  await press(page, "Save");
  await sees(page.locator(".prose"), "Labels are long.");
  await press(page, "Publish labels");
  await sees(dialog(page), "1.0.0");
  assert.doesNotMatch(stage.git("market.git", "ls-tree", "-r", "main"), /labels/);
  await agree(page, "Publish");
  assert.match(stage.git("market.git", "show", "main:skills/labels/SKILL.md"), /Labels are long\./);
}

async function writeAndRemove(page) {
  await follow(page, "Available to you");
  await follow(page, "Write your own");
  await page.getByLabel("Name", { exact: true }).fill("labels");
  await page
    .getByLabel("Markdown, with its frontmatter")
    .fill("---\ndescription: Use for notes.\nallowed-tools: [\n");
  await press(page, "Save");
  await sees(page, "Your library already has labels.");
  await page.getByLabel("Name", { exact: true }).fill("notes");
  await press(page, "Save");
  await sees(page.getByRole("group", { name: "Problems in your library" }), "notes/SKILL.md");
  await follow(page, "Available to you");
  await sees(page.locator(".wares"), "labels");
  await assertUsable(page);
  await follow(page.getByRole("group", { name: "Problems in your library" }), "notes");
  await press(page, "Remove");
  await agree(page, "Remove");
  await sees(page.locator(".wares"), "labels");
  await loses(page.locator(".view"), /notes|Problems in your library/);
}

await onStage(async (stage) => {
  const publish = stock(stage);
  await stage.serve();
  const owner = await stage.person("owner");
  const member = await stage.person("member", owner);
  const page = await stage.signIn(member);
  await follow(page, "Library");
  await addAndEquip(stage, member, page);
  await updateAndUnequip(stage, member, page, publish);
  await forkEditAndPublish(stage, page);
  await writeAndRemove(page);
  assert.ok(
    (await owner.api("GET", "library")).items.every(({ scope }) => scope !== "user"),
    "a library is one person's",
  );
  // The editor asks whether a new name is free.
  stage.assertQuiet({ refusals: /404/ });
});

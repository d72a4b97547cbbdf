// The checks and the actions that the scripts share.
import assert from "node:assert/strict";
import axe from "axe-core";

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
// If any of this markup became an element, it would open a dialog or ask for a file, and
// `assertInert` would find it.
export const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>";

// Finds visible text. Announcements for screen readers are skipped, since they repeat the thread.
function shown(place, text) {
  const page = place.page?.() ?? place;
  return place
    .getByText(text)
    .and(page.locator("body :not(#spoken *)"))
    .filter({ visible: true })
    .first();
}

export const sees = (place, text) => shown(place, text).waitFor();
export const loses = (place, text) => shown(place, text).waitFor({ state: "detached" });
export const press = (place, name) => place.getByRole("button", { name, exact: true }).click();
export const follow = (place, name) => place.getByRole("link", { name }).click();

export async function say(page, text) {
  // The space closes any menu, so that Enter sends.
  await page.locator("#composer").fill(`${text} `);
  await page.keyboard.press("Enter");
}

export async function assertInert(page) {
  const foreign =
    "body :is(script, iframe, [onerror], [href^='javascript'], img:not([src='/page/icon.svg']))";
  assert.equal(await page.locator(foreign).count(), 0);
}

// Asserts that no rule of axe's is broken in either theme, and that nothing but code and tables
// scrolls sideways.
export async function assertUsable(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  for (const [colorScheme, options] of [
    ["dark", { runOnly: ["color-contrast"] }],
    ["light", {}],
  ]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(
      (chosen) => window.axe.run({ ...chosen, preload: false, resultTypes: ["violations"] }),
      options,
    );
    const broken = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    assert.deepEqual(broken, [], `${page.url()} in ${colorScheme}`);
  }
  const wide = await page.evaluate(() =>
    [...document.querySelectorAll("html, .shell, .view, .thread, .panel, .sidebar, dialog")]
      .filter((box) => box.scrollWidth > Math.min(box.clientWidth, screen.width))
      .map((box) => `${box.tagName}.${box.className}`),
  );
  assert.deepEqual(wide, [], `${page.url()} is wider than the screen`);
}

// Prints what Chromium makes of an eval's page. Usage: node eval-report.js FILE [SCREENSHOT]
import { pathToFileURL } from "node:url";
import { launch, open } from "./browser.js";

const [file, screenshot] = process.argv.slice(2);
const browser = await launch();
const viewport = { width: 1280, height: 900 };
const { page, seen } = await open(browser, pathToFileURL(file).href, { viewport });
await page.locator("details").evaluateAll((all) => all.forEach((details) => (details.open = true)));
const boxes = (selector) =>
  page
    .locator(selector)
    .evaluateAll((all) => all.map((element) => element.getBoundingClientRect().toJSON()));
const shown = {
  ...seen,
  text: await page.locator("body").innerText(),
  foreign: await page.locator("script, img, iframe, a[href^='javascript'], [onerror]").count(),
  bars: await boxes(".chart .bar"),
  diffs: await boxes(".changes"),
  trials: await boxes(".trial"),
};
if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });
await page.emulateMedia({ colorScheme: "dark" });
if (screenshot) await page.screenshot({ path: screenshot.replace(/(?=\.\w+$)/, "-dark") });
await page.setViewportSize({ width: 390, height: 800 });
shown.phoneWidth = await page.evaluate(() => document.documentElement.scrollWidth);
console.log(JSON.stringify(shown));
await browser.close();

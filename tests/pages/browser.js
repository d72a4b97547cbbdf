// Opens pages in the Chromium on PATH, and notes whatever a page should never do.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export function launch(...flags) {
  const paths = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  return chromium.launch({
    executablePath: paths.find(existsSync),
    args: ["--disable-quic", ...flags],
  });
}

// Opens a page. `seen` gathers its dialogs, its errors and every address that it asks for.
export async function open(browser, url, options = {}) {
  const page = await (await browser.newContext(options)).newPage();
  const seen = { dialogs: [], errors: [], requests: [] };
  page.on("dialog", (dialog) => {
    seen.dialogs.push(dialog.message());
    return dialog.dismiss();
  });
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("console", (line) => line.type() === "error" && seen.errors.push(line.text()));
  page.on("request", (request) => seen.requests.push(request.url()));
  await page.goto(url);
  return { page, seen };
}

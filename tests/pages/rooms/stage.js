// What a script runs on: a scratch home and project, a scripted model, `gremio serve` and Chromium.
// The script's first argument is the path of the binary.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { launch, open } from "../browser.js";
import { startModel } from "./model.js";

// The time limit in milliseconds, which only a failing script reaches.
const TIMEOUT = 60_000;

class Stage {
  top = realpathSync(mkdtempSync(join(tmpdir(), "gremio-page-")));
  binary = resolve(process.argv[2]);
  visits = [];

  constructor(model) {
    this.model = model;
    for (const folder of ["home", "project"]) mkdirSync(join(this.top, folder));
    this.env = {
      PATH: process.env.PATH,
      HOME: join(this.top, "home"),
      GREMIO_ORG_DIR: join(this.top, "org"),
      GREMIO_MODEL: "openai-compatible/mock",
      GREMIO_BASE_URL: model.url,
    };
    this.git("project", "init", "-qb", "main");
  }

  // Writes files, whose paths start with `project/`, `home/`, `org/` or any other folder's name.
  write(files) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.top, path)), { recursive: true });
      writeFileSync(join(this.top, path), text);
    }
  }

  run(folder, program, ...words) {
    return execFileSync(program, words, {
      cwd: join(this.top, folder),
      env: this.env,
      encoding: "utf8",
      stdio: "pipe",
    });
  }

  git(folder, ...words) {
    return this.run(folder, "git", ...words);
  }

  // Starts the server. A second call serves at the same address.
  async serve(...flags) {
    const words = [
      "serve",
      "--json",
      "--trust",
      "--rate",
      "1000",
      "--listen",
      this.address ?? "127.0.0.1:0",
      ...flags,
    ];
    this.server = spawn(this.binary, words, {
      cwd: join(this.top, "project"),
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    for await (const line of createInterface(this.server.stdout)) {
      return Object.assign(this, JSON.parse(line));
    }
    assert.fail("the server ended before it printed its address");
  }

  async kill() {
    if (this.server?.kill("SIGKILL")) await once(this.server, "exit");
  }

  async api(token, method, path, body) {
    const headers = {
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const response = await fetch(`${this.url}api/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${response.status} ${text}`);
    return text && JSON.parse(text);
  }

  // A person who acts through the API. With no `inviter`, this is the server's first owner.
  async person(name, inviter, terms = {}) {
    const link = inviter ? (await inviter.api("POST", "invitations", terms)).url : this.link;
    const { token } = await this.api(null, "POST", "join", {
      token: link.split("#join=")[1],
      name,
    });
    return { name, api: (...request) => this.api(token, ...request) };
  }

  // Opens a URL in a browser context of its own, with its own cookies.
  async visit(url, options = {}) {
    const defaults = {
      viewport: { width: 1280, height: 800 },
      locale: "en-GB",
      reducedMotion: "reduce",
    };
    const visit = await open(this.browser, "about:blank", { ...defaults, ...options });
    this.visits.push(visit);
    visit.page.context().setDefaultTimeout(TIMEOUT);
    await visit.page.goto(url);
    return visit.page;
  }

  async signIn(person, options) {
    const page = await this.visit(
      (await person.api("POST", "invitations", { person: person.name })).url,
      options,
    );
    await page.locator(".shell").waitFor();
    return page;
  }

  // Chromium logs every refused request as an error, so a script names those that it provokes.
  assertQuiet({ refusals, origins = [] }) {
    const isExpected = (error) =>
      error.startsWith("Failed to load resource") && refusals.test(error);
    const isOurs = (url) => [this.url, ...origins].some((origin) => url.startsWith(origin));
    for (const { seen } of this.visits) {
      const found = [
        ...seen.dialogs,
        ...seen.errors.filter((error) => !isExpected(error)),
        ...seen.requests.filter((request) => !isOurs(request)),
      ];
      assert.deepEqual(found, [], "dialogs, errors and requests to other sites");
    }
  }
}

// Runs a script on a new stage. `start` launches the browser, for a script that needs a special
// one.
export async function onStage(script, start = () => launch()) {
  const stage = new Stage(await startModel());
  try {
    stage.browser = await start(stage);
    await script(stage);
  } catch (error) {
    for (const { page, seen } of stage.visits.filter((visit) => !visit.page.isClosed())) {
      console.error(
        `--- ${page.url()}`,
        seen.errors,
        await page.evaluate(() => document.body.innerText).catch(String),
      );
    }
    throw error;
  } finally {
    await stage.browser?.close();
    await stage.kill();
    stage.model.stop();
    rmSync(stage.top, { recursive: true, force: true });
  }
}

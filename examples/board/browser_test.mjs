// The page, tested in headless Chromium. `.ci/browser` builds the server and runs this.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

/** A test with its own server and browser profile, and a board that starts with `titles`. */
function boardTest(name, titles, steps) {
  test(name, async (context) => {
    const folder = mkdtempSync(join(tmpdir(), "board-"));
    const file = join(folder, "board.db");
    const server = spawn(process.env.BOARD, [file, "0"], { stdio: ["ignore", "pipe", "inherit"] });
    const profile = await browser.newContext();
    profile.setDefaultTimeout(120_000);
    context.after(async () => {
      await profile.close();
      server.kill();
      rmSync(folder, { recursive: true });
    });
    const [url] = String(await once(server.stdout, "data")).match(/http:\S+/);
    const shell = (sql) => String(execFileSync("sqlite3", ["-cmd", ".timeout 60000", file, sql])).trim();
    for (const title of titles) shell(`INSERT INTO tasks (title) VALUES ('${title}')`);
    const open = async () => {
      const page = await profile.newPage();
      await page.goto(url);
      return page;
    };
    const page = await open();
    await shows(page, { todo: titles });
    await steps({ page, open, shell });
  });
}

/** Waits until each lane shows exactly these titles. */
function shows(page, { todo = [], doing = [], done = [] }) {
  const matches = (expected) => ["todo", "doing", "done"].every((lane, index) => {
    const titles = [...document.querySelectorAll(`#${lane} li:not([hidden]) .title`)];
    return titles.map((title) => title.textContent).join("|") === expected[index].join("|");
  });
  return page.waitForFunction(matches, [todo, doing, done], { polling: 20 });
}

/** Adds a task. When it shows, so does the effect of every earlier request. */
async function add(page, title) {
  await page.getByLabel("New task").fill(title);
  await page.getByRole("button", { name: "Add" }).click();
}

boardTest("a rename and a move in another tab both stay", ["Plan"], async ({ page, open }) => {
  const other = await open();
  await page.getByRole("button", { name: "Plan" }).click();
  await page.keyboard.type("Ship ");
  await other.getByLabel("Move forward").click();
  await shows(page, { doing: ["Plan"] });
  await page.keyboard.type("<b>it</b>\n");
  await shows(other, { doing: ["Ship <b>it</b>"] });
});

boardTest("a double click deletes one card", ["One", "Two"], async ({ page }) => {
  await page.getByLabel("Delete").first().hover();
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await shows(page, { todo: ["Two"] });
  }
  await add(page, "Three");
  await shows(page, { todo: ["Two", "Three"] });
});

boardTest("pressing Add twice during a slow save adds one card", [], async ({ page }) => {
  let release;
  const slow = new Promise((resolve) => { release = resolve; });
  await page.route("**/tasks", (route) => slow.then(() => route.continue()));
  await add(page, "Once");
  await page.getByRole("button", { name: "Add" }).click();
  release();
  await page.waitForFunction(() => document.getElementById("new").value === "");
  await add(page, "Next");
  await shows(page, { todo: ["Once", "Next"] });
});

boardTest("seven tabs work, also after the first has closed", ["One"], async ({ page, open }) => {
  const others = [];
  while (others.length < 6) others.push(await open());
  await add(others[5], "Two");
  for (const tab of [page, ...others]) await shows(tab, { todo: ["One", "Two"] });
  await page.close();
  await add(others[5], "Three");
  for (const tab of others) await shows(tab, { todo: ["One", "Two", "Three"] });
});

boardTest("search follows a REPLACE, and ignores accents", ["Old", "Other"], async ({ page, shell }) => {
  shell("REPLACE INTO tasks (id, title) VALUES (1, 'Việt café')");
  await page.getByLabel("Search").fill("viet cafe");
  await shows(page, { todo: ["Việt café"] });
  await page.getByLabel("Search").fill("old");
  await shows(page, {});
  assert.equal(await page.locator("#failure").isVisible(), false);
});

boardTest("a row that cannot be read leaves the others, with a notice", ["One", "Two"], async ({ page, shell }) => {
  shell("UPDATE tasks SET title = x'c0ffee' WHERE id = 1");
  await shows(page, { todo: ["Two"] });
  assert.match(await page.locator("#notice").textContent(), /cannot read: task 1\./);
  shell("UPDATE tasks SET title = 'Mended' WHERE id = 1");
  await shows(page, { todo: ["Mended", "Two"] });
  assert.equal(await page.locator("#notice").isVisible(), false);
});

boardTest("the keyboard alone adds, renames, moves and deletes", [], async ({ page }) => {
  const press = async (...keys) => { for (const key of keys) await page.keyboard.press(key); };
  await press("Tab", "Tab");
  await page.keyboard.type("Plan\n");
  await shows(page, { todo: ["Plan"] });
  await press("Tab", "Tab", "Enter", "x", "Escape", "Enter");
  await page.keyboard.type("Ship\n");
  await shows(page, { todo: ["Ship"] });
  await page.getByRole("button", { name: "Ship" }).waitFor();
  await press("Tab", "Enter");
  await shows(page, { doing: ["Ship"] });
  await press("Enter");
  await shows(page, { done: ["Ship"] });
  await press("Tab", "Tab", "Enter");
  await shows(page, {});
  assert.equal(await page.evaluate(() => document.activeElement.id), "new");
});

boardTest("a refusal stays on the screen until it is dismissed", ["One"], async ({ page }) => {
  await add(page, "   ");
  await page.getByText("A title has 1 to 200 characters.").waitFor();
  await page.getByLabel("Search").fill("nothing");
  await shows(page, {});
  assert.equal(await page.locator("#failure").isVisible(), true);
  await page.getByRole("button", { name: "Dismiss" }).click();
  assert.equal(await page.locator("#failure").isVisible(), false);
});

// The pages of `grade` and `play`, in a real browser. PONG names the course's Pong.asm. JACK_PONG names the folder of
// its Jack classes, and COURSE_TOOLS the course's `tools` folder.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import test from "node:test";
import { setTimeout } from "node:timers/promises";
import { BINARY, MULT, SCRIPT, newPage, processesUnder, project, serve } from "./support.mjs";

const FILL = `(FRAME)\n@KBD\nD=A\n@at\nM=D\n(WORD)\n@KBD\nD=M\n@PAINT\nD;JEQ\nD=-1\n(PAINT)\n@at\nAM=M-1\nM=D\nD=A\n@SCREEN
D=D-A\n@WORD\nD;JGT\n@FRAME\n0;JMP\n`;

const picture = (page, name) => process.env.PICTURES && page.screenshot({ path: `${process.env.PICTURES}/${name}.png` });

/** The columns of the black pixels in these rows. */
const black = (page, top, rows) => page.evaluate(([top, rows]) => {
  const { data } = document.querySelector("canvas").getContext("2d").getImageData(0, top, 512, rows);
  return Array.from({ length: data.length / 4 }, (_, at) => at).filter((at) => data[at * 4] === 0).map((at) => at % 512);
}, [top, rows]);

async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    assert.ok(tries < 600, `never: ${condition}`);
    await setTimeout(50);
  }
}

test("the page for 300 students fits a laptop, and leads from the grid to a cause", async (t) => {
  const { root, env, write } = project({});
  for (let number = 0; number < 13; number++) Object.entries(SCRIPT).forEach(([name, text]) => write(`suite/${number}/${name}`, text));
  const programs = [MULT.replace("M=D+M", "M=D"), "D=D*A", "", ...Array(7).fill(MULT)];
  for (let number = 1; number < 300; number++) write(`class/Student ${number}/Mult.asm`, programs[number % 10]);
  write("class/<img src=x onerror=alert(1)>/Mult.asm", MULT);
  execFileSync(BINARY, ["grade", "suite", "class", "--html", "marks.html"], { cwd: root, env });

  const page = await newPage(t);
  await page.goto(`file://${root}/marks.html`);
  assert.equal(await page.locator("#grid tbody tr").count(), 300);
  assert.equal(await page.locator("img").count(), 0);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await page.click("button[data-by=points]");
  assert.equal(await page.locator("#grid tbody td").first().textContent(), "0");
  await page.locator("#grid tbody tr").nth(95).scrollIntoViewIfNeeded();
  await picture(page, "grid");
  await page.fill("#filter", "student 120");
  await page.locator("#grid tbody tr:visible .fail a").first().click();
  assert.match(await page.locator("article:target").innerText(), /steps: 120, words: 14[^]*the last writes to RAM\[2\]/);
  await picture(page, "failure");
});

test("the class page finds, sorts and shows any name, and each feedback page stands alone", async (t) => {
  const { root, env, write } = project({});
  Object.entries(SCRIPT).forEach(([name, text]) => write(`suite/${name}`, text));
  write("suite/Mult.cases", `.case "large numbers, where a/b would overflow" R0 = 1, R1 = 1 => R2 == 1\n`);
  write("suite/hackbuild.toml", "[points]\n'Mult.cases' = 0.66667\n");
  const wrong = MULT.replace("M=D+M", "M=D");
  const names = ["José García", "Zoë", "E\u0301mile", "Pat O’Neil", "Sara Okafor", "محمد علي"];
  names.forEach((name, index) => write(`class/${name}/Mult.asm`, index % 3 === 0 ? MULT : wrong));
  execFileSync(BINARY, ["grade", "suite", "class", "--html", "marks.html", "--feedback", "feedback"], { cwd: root, env });

  const page = await newPage(t);
  await page.goto(`file://${root}/marks.html`);
  const shown = () => page.locator("#grid tbody tr:visible th:first-child").allTextContents();
  assert.deepEqual(await shown(), [2, 0, 3, 4, 1, 5].map((index) => names[index]));
  for (const [search, index] of [["jose", 0], ["Émile", 2], ["O'Neil", 3], ["Okafor, Sara", 4]]) {
    await page.fill("#filter", search);
    assert.deepEqual(await shown(), [names[index]]);
  }
  await page.fill("#filter", "");

  const heading = page.locator("#grid .upright").first();
  assert.equal(await heading.textContent(), "Mult.cases#large numbers, where a/b would overflow");
  assert.ok(await heading.evaluate((span) => span.scrollHeight <= span.clientHeight + 1 && span.scrollWidth <= span.parentElement.clientWidth));
  assert.match(await page.innerText("#tests .worst"), /Mult.tst[^]*33.3%/);
  assert.equal(await page.locator("#grid tbody td").first().textContent(), "0.67");
  assert.match(await page.innerText("#mistakes summary"), /^4 × RAM\[2\] is/);
  await picture(page, "class");

  await page.locator("#grid .fail a").last().click();
  assert.equal((await page.innerText("article:target")).match(/RAM\[2\] is/g).length, 1);
  const summary = page.locator("details:has(article:target) > summary");
  const [name, line] = [await summary.locator("bdi").boundingBox(), await summary.boundingBox()];
  assert.ok(line.y >= 0 && line.y < 100, "the student's name is in view");
  assert.ok(name.x < line.x + 25, "a name that is written from right to left stays before its mark");

  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(`file://${root}/feedback/Sara Okafor.html`);
  assert.match(await page.innerText("body"), /Sara Okafor[^]*0.67 of 1.67 points[^]*the last writes to RAM\[2\]/);
  assert.equal(requests.length, 1);
  await picture(page, "feedback");
});

test("a held key blackens the screen, an edit reloads, and Ctrl-C leaves nothing", async (t) => {
  const { outside, root, env, write } = project({ "Fill.asm": FILL });
  const { child, url } = await serve(t, BINARY, ["play", "Fill.asm"], { cwd: root, env });
  const page = await newPage(t);
  await page.goto(url);
  const isAll = (count) => async () => (await black(page, 0, 1)).length + (await black(page, 255, 1)).length === count;
  await page.keyboard.down("a");
  await until(isAll(1024));
  assert.match(await page.textContent("#registers"), /KBD 65/);
  await page.keyboard.up("a");
  await until(isAll(0));

  await page.click("#step");
  await setTimeout(300);
  const step = async () => Number((await page.textContent("#registers")).match(/step (\d+)/)[1]);
  const paused = await step();
  await page.click("#back");
  await until(async () => await step() === paused - 1);

  write("Fill.asm", FILL.replace("D=-1", "D=7"));
  await until(async () => (await page.textContent("#error")).includes("Fill.asm:11:3: error"));
  write("Fill.asm", FILL.replace("D=-1", "D=1"));
  await until(async () => await step() === 0);
  await page.click("#pause");
  await page.keyboard.down("ArrowLeft");
  await until(isAll(64));

  child.kill("SIGINT");
  assert.deepEqual(await once(child, "exit"), [130, null]);
  assert.deepEqual(processesUnder(outside), []);
});

test("the arrows move Pong's bat", { skip: !process.env.PONG && "PONG is not set" }, async (t) => {
  const { outside, root, env } = project({ "Pong.asm": fs.readFileSync(process.env.PONG) });
  const { child, url } = await serve(t, BINARY, ["play", "Pong.asm"], { cwd: root, env });
  const page = await newPage(t);
  let frames = 0;
  page.on("response", () => frames++);
  await page.goto(url);
  const bat = async () => (await black(page, 235, 1)).at(0);
  await until(async () => await bat() !== undefined);
  await page.keyboard.down("ArrowLeft");
  await until(async () => await bat() < 200);
  await page.keyboard.up("ArrowLeft");
  await picture(page, "pong");
  await page.keyboard.down("ArrowRight");
  await until(async () => await bat() > 260);

  // Hundredths of a second of the processor's time, of hackbuild and its runners.
  const used = () => [child.pid, ...processesUnder(outside)]
    .flatMap((id) => fs.readFileSync(`/proc/${id}/stat`, "utf8").split(" ").slice(13, 15)).reduce((sum, ticks) => sum + Number(ticks), 0);
  for (const state of ["running", "paused"]) {
    const [ticks, before] = [used(), frames];
    await setTimeout(3000);
    t.diagnostic(`${state}: ${((frames - before) / 3).toFixed(0)} frames a second, ${((used() - ticks) / 3).toFixed(1)}% of a core`);
    await page.click("#pause");
    await setTimeout(200);
  }
});

test("Pong in Jack plays on the VM, with the course's compiler and OS", { skip: !process.env.JACK_PONG && "JACK_PONG is not set" }, async (t) => {
  const { root, env } = project({});
  fs.cpSync(process.env.JACK_PONG, `${root}/Pong`, { recursive: true });
  fs.cpSync(process.env.COURSE_TOOLS, `${root}/tools`, { recursive: true });
  execFileSync(BINARY, ["init", "--frontend"], { cwd: root, env });
  const { url } = await serve(t, BINARY, ["play", "Pong"], { cwd: root, env });
  const page = await newPage(t);
  await page.goto(url);
  const bat = async () => (await black(page, 235, 1)).at(0);
  await until(async () => await bat() !== undefined);
  await page.keyboard.down("ArrowLeft");
  await until(async () => await bat() < 200);
  await page.keyboard.up("ArrowLeft");
  await picture(page, "jack-pong");
  await page.keyboard.down("ArrowRight");
  await until(async () => await bat() > 230);
  assert.match(await page.textContent("#registers"), /^SP \d+ .* KBD 132/);
});

// The page of `play`, in a real browser. PONG names the course's Pong.asm. JACK_PONG names the folder of its Jack
// classes, and COURSE_TOOLS the course's `tools` folder.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import test from "node:test";
import { setTimeout } from "node:timers/promises";
import { BINARY, HANGING, MULT, SCRIPT, TRANSLATOR, VM_PROJECT, newPage, picture, processesUnder, project, serve, until } from "./support.mjs";

const FILL = `(FRAME)\n@KBD\nD=A\n@at\nM=D\n(WORD)\n@KBD\nD=M\n@PAINT\nD;JEQ\nD=-1\n(PAINT)\n@at\nAM=M-1\nM=D\nD=A\n@SCREEN
D=D-A\n@WORD\nD;JGT\n@FRAME\n0;JMP\n`;

/** The columns of the black pixels in these rows. */
const black = (page, top, rows) => page.evaluate(([top, rows]) => {
  const { data } = document.querySelector("canvas").getContext("2d").getImageData(0, top, 512, rows);
  return Array.from({ length: data.length / 4 }, (_, at) => at).filter((at) => data[at * 4] === 0).map((at) => at % 512);
}, [top, rows]);

const cell = (page, name) => page.locator("#memory").getByLabel(name, { exact: true });
const register = (page, name) => page.locator("#registers").getByLabel(name, { exact: true });
const shows = (input, value) => until(async () => await input.inputValue() === value);
const says = (page, id, text) => page.locator(id, { hasText: text }).waitFor();
const step = async (page) => Number((await page.textContent("#count")).replace(/\D/g, ""));

async function play(t, files, ...args) {
  const made = project(files);
  const { child, url } = await serve(t, BINARY, ["play", ...args], { cwd: made.root, env: made.env });
  const page = await newPage(t, { width: 1366, height: 650 });
  await page.goto(url);
  return { ...made, child, url, page };
}

async function assertFits(page, id) {
  const { y, height } = await page.locator(id).boundingBox();
  assert.ok(y + Math.min(height, 100) <= 650, `${id} is in view`);
  assert.deepEqual(await page.evaluate(() => [document.documentElement.scrollWidth, document.documentElement.scrollHeight]), [1366, 650]);
}

test("Mult gets its inputs, stops at a breakpoint, gives its result, and is stepped back past an edit", async (t) => {
  const { page, url } = await play(t, { "Mult.asm": MULT }, "Mult.asm");
  await says(page, "#state", "Ended");
  await page.click("#reset");
  await says(page, "#state", "Paused");
  await page.click("#step");
  await says(page, "#count", "step 1");
  await cell(page, "R0").click();
  await page.keyboard.type("6");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.type("7\n");
  await page.click("#line-13");
  await page.click("#run");
  await says(page, "#state", "At a breakpoint");
  assert.equal(await page.textContent("#lines .current"), "M=D+M");
  await page.click("#step");
  await shows(cell(page, "R2"), "6");
  assert.match(await page.textContent("#memory .written"), /R2/);
  await assertFits(page, "#ram");
  await picture(page, "play-light");

  // A reload, or another page, finds the run where it was.
  const place = await step(page);
  await page.reload();
  await says(page, "#count", `step ${place}`);
  const other = await newPage(t);
  await other.goto(url);
  await says(other, "#count", `step ${place}`);
  await page.click("#line-13");
  await page.click("#run");
  await shows(cell(other, "R2"), "42");
  await page.selectOption("#format", "hex");
  await shows(cell(page, "R2"), "002A");
  await page.selectOption("#format", "binary");
  await shows(cell(page, "R1"), "1111111111111111");
  await page.selectOption("#format", "decimal");

  await page.click("#line-3");
  await page.click("#run-back");
  await says(page, "#count", /^step 1$/);
  await shows(cell(page, "R0"), "6");
  await page.click("#back");
  await shows(cell(page, "R0"), "0");
  await page.click("#step");
  await shows(cell(page, "R1"), "7");
});

test("the page works from the keyboard alone", async (t) => {
  const { page } = await play(t, { "Mult.asm": MULT }, "Mult.asm");
  await says(page, "#state", "Ended");
  const tabTo = async (selector) => {
    for (let presses = 0; !(await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)); presses++) {
      assert.ok(presses < 30, `Tab reaches ${selector}`);
      await page.keyboard.press("Tab");
    }
  };
  await tabTo("#listing");
  for (const key of ["Home", "ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await tabTo("#memory input");
  await says(page, "#keys", "Keys go to this control");
  await page.keyboard.type("many\n");
  await says(page, "#refusal", "is not a decimal number");
  await page.keyboard.type("0x10");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.type("2\n");
  await page.keyboard.press("Escape");
  await says(page, "#keys", "Keys go to the program");
  await page.keyboard.press("Alt+r");
  await says(page, "#state", "At a breakpoint");
  await page.keyboard.press("Alt+r");
  await shows(cell(page, "R2"), "32");
});

test("keys arrive at any speed, an error is in view and can be selected, and the page outlasts a restart", async (t) => {
  const { page, child, url, outside, root, env, write } = await play(t, { "Fill.asm": FILL }, "Fill.asm");
  const isAll = (count) => async () => (await black(page, 0, 1)).length + (await black(page, 255, 1)).length === count;
  await says(page, "#state", "Running");
  await page.focus("#step");
  await page.keyboard.down("a");
  await until(isAll(1024));
  await page.keyboard.up("a");
  await until(isAll(0));

  await page.locator("#speed").fill("0");
  await says(page, "#rate", /^1 steps/);
  await page.keyboard.press("Escape");
  const before = await step(page);
  for (const [key, code] of [["b", "66"], ["c", "67"], ["ArrowLeft", "130"]]) {
    await page.keyboard.down(key);
    await shows(register(page, "KBD"), code);
    await page.keyboard.up(key);
    await shows(register(page, "KBD"), "0");
  }
  assert.ok(await step(page) - before < 6, "a key does not wait for a step");

  await page.locator("#speed").fill("6");
  write("Fill.asm", FILL.replace("D=-1", "D=7"));
  await says(page, "#error", "Fill.asm:11:3: error");
  await assertFits(page, "#error");
  await page.locator("#error").selectText();
  await setTimeout(300);
  assert.match(await page.evaluate(() => String(getSelection())), /Fill.asm:11:3/);

  child.kill("SIGINT");
  assert.deepEqual(await once(child, "exit"), [130, null]);
  assert.deepEqual(processesUnder(outside), []);
  await says(page, "#state", "Disconnected");
  write("Fill.asm", FILL);
  await serve(t, BINARY, ["play", "Fill.asm", "--port", new URL(url).port], { cwd: root, env });
  await says(page, "#state", "Running");
});

test("a script starts at its failure", async (t) => {
  const { page } = await play(t, { ...SCRIPT, "Mult.asm": MULT.replace("M=D+M", "M=D") }, "Mult.tst");
  await says(page, "#report", "RAM[2] is 3");
  assert.deepEqual([await page.textContent("#state"), await cell(page, "R2").inputValue()], ["Failed", "3"]);
  await assertFits(page, "#report");
  await picture(page, "play-failure");

  await cell(page, "R2").fill("6");
  await page.keyboard.press("Enter");
  await says(page, "#advice", "it has no verdict");
  assert.equal(await page.textContent("#report"), "");
  assert.notEqual(await page.textContent("#state"), "Failed");
  await page.click("#reset");
  await says(page, "#report", "RAM[2] is 3");
});

test("VM code has its stack, its segments and its calls", async (t) => {
  const { page } = await play(t, VM_PROJECT, "Sum", "--vm");
  await page.emulateMedia({ colorScheme: "dark" });
  await says(page, "#state", "Ended");
  await page.selectOption("#file", "Sum/Main.vm");
  await page.click("#line-4");
  await page.click("#run");
  await says(page, "#state", "At a breakpoint");
  assert.deepEqual(await page.locator("#calls button").allTextContents(), ["Main.add", "Sys.init"]);
  assert.equal(await page.locator("#segments").getByLabel("argument 0").inputValue(), "21");
  assert.equal(await page.locator("#stack input").first().inputValue(), "21");
  await assertFits(page, "#vm");
  await picture(page, "play-dark");
});

test("a translator that hangs shows as building, and gives way to a save and to Ctrl-C", async (t) => {
  const { page, child, write } = await play(t, VM_PROJECT, "Sum");
  await says(page, "#file", "Sum.asm (generated)");
  for (const isLast of [false, true]) {
    write("VMTranslator.py", HANGING);
    const saved = Date.now();
    await page.locator("#building").waitFor();
    t.diagnostic(`building was shown after ${Date.now() - saved} ms`);
    if (isLast) break;
    write("VMTranslator.py", TRANSLATOR);
    await page.locator("#building").waitFor({ state: "hidden" });
  }
  child.kill("SIGINT");
  assert.deepEqual(await once(child, "exit"), [130, null]);
});

/** Moves Pong's bat to the left, takes a picture, and moves the bat right past `column`. The right arrow stays held. */
async function moveBat(page, pictureName, column) {
  const bat = async () => (await black(page, 235, 1)).at(0);
  await until(async () => await bat() !== undefined);
  await page.keyboard.down("ArrowLeft");
  await until(async () => await bat() < 200);
  await page.keyboard.up("ArrowLeft");
  await picture(page, pictureName);
  await page.keyboard.down("ArrowRight");
  await until(async () => await bat() > column);
}

test("the arrows move Pong's bat", { skip: !process.env.PONG && "PONG is not set" }, async (t) => {
  const { outside, root, env } = project({ "Pong.asm": fs.readFileSync(process.env.PONG) });
  const { child, url } = await serve(t, BINARY, ["play", "Pong.asm"], { cwd: root, env });
  const page = await newPage(t);
  let frames = 0;
  page.on("response", () => frames++);
  await page.goto(url);
  await moveBat(page, "pong", 260);

  // The processor time that hackbuild and its runners have used, in hundredths of a second.
  const used = () => [child.pid, ...processesUnder(outside)]
    .flatMap((id) => fs.readFileSync(`/proc/${id}/stat`, "utf8").split(" ").slice(13, 15)).reduce((sum, ticks) => sum + Number(ticks), 0);
  for (const state of ["running", "paused"]) {
    const [ticks, before] = [used(), frames];
    await setTimeout(3000);
    t.diagnostic(`${state}: ${((frames - before) / 3).toFixed(0)} frames a second, ${((used() - ticks) / 3).toFixed(1)}% of a core`);
    await page.click("#run");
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
  await moveBat(page, "jack-pong", 230);
  assert.equal(await register(page, "KBD").inputValue(), "132");
});

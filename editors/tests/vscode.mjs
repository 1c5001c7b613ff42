// The packed extension in real VS Code, with the editor's default settings. With PICTURES set, this takes the README's picture.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { setTimeout } from "node:timers/promises";
import { BINARY, HANGING, MULT, SCRIPT, TRANSLATOR, VM_PROJECT, newPage, picture, project, serve, until } from "./support.mjs";

/** `ng` is wired to the wrong bit. */
const WRONG_ALU = `CHIP ALU {
  IN x[16], y[16], zx, nx, zy, ny, f, no;
  OUT out[16], zr, ng;

  PARTS:
  Mux4Way16(a=x, b=false, c=notX, d=true, sel[0]=zx, sel[1]=nx, out=p);
  Mux4Way16(a=y, b=false, c=notY, d=true, sel[0]=zy, sel[1]=ny, out=q);
  Not16(in=x, out=notX);
  Not16(in=y, out=notY);
  And16(a=p, b=q, out=both);
  Add16(a=p, b=q, out=sum);
  Mux16(a=both, b=sum, sel=f, out=plain);
  Not16(in=plain, out=inverse);
  Mux16(a=plain, b=inverse, sel=no, out=out, out[0..7]=low, out[8..15]=high, out[14]=ng);
  Or8Way(in=low, out=anyLow);
  Or8Way(in=high, out=anyHigh);
  Or(a=anyLow, b=anyHigh, out=any);
  Not(in=any, out=zr);
}
`;

/** Opens a folder with these files in a new VS Code, and returns what a test does there. */
async function open(t, files) {
  const { outside, root, env, write } = project(files);
  const [data, extensions] = ["data", "extensions"].map((name) => path.join(outside, name));
  const setBinary = (binary) => write("../data/Machine/settings.json", JSON.stringify({ "hackbuild.path": binary }));
  setBinary(BINARY);
  // These only keep other things out of the window. Nothing about editing or testing is changed.
  write("../data/User/settings.json", JSON.stringify({
    "workbench.startupEditor": "none", "workbench.secondarySideBar.defaultVisibility": "hidden", "chat.disableAIFeatures": true,
    "telemetry.telemetryLevel": "off",
  }));
  const options = { env: { ...env, EXTENSIONS_GALLERY: "{}", XDG_CONFIG_HOME: outside, XDG_DATA_HOME: outside } };
  const common = ["--user-data-dir", data, "--extensions-dir", extensions];
  execFileSync("code-server", [...common, "--install-extension", "editors/vscode/hackbuild.vsix"], options);
  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"];
  const { url } = await serve(t, "code-server", [...common, ...quiet, "--auth", "none", "--bind-addr", "127.0.0.1:0"], options);

  const page = await newPage(t, { width: 1366, height: 768 });
  page.setDefaultTimeout(45_000);
  await page.goto(`${url}?folder=${root}`);
  const statusItem = page.locator(".statusbar-item[id*=hackbuild]");
  const line = (text) => page.locator(".editor-instance .view-line", { hasText: text }).first();
  const pick = async (key, text) => {
    await page.keyboard.press(key);
    await page.keyboard.type(text);
    await page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first().click();
  };
  const editor = {
    page, root, write, setBinary, line, statusItem,
    status: (text) => statusItem.filter({ hasText: text }).waitFor(),
    icons: (state) => page.locator(`.test-explorer .computed-state.codicon-testing-${state}-icon`),
    command: (name) => pick("F1", name),
    /** Types at a person's pace, so that the list of completions has time to open. */
    type: (text) => page.keyboard.type(text, { delay: 90 }),
    async openFile(name) {
      await pick("Control+p", name);
      await page.locator(".tab.active", { hasText: name }).waitFor();
      await page.locator(".editor-instance .view-line").first().waitFor();
    },
    /** Selects the text with the editor's search, and types over it. */
    async replace(old, text) {
      await page.keyboard.press("Control+Home");
      await page.keyboard.press("Control+f");
      await page.keyboard.type(old);
      await page.locator(".find-widget .matchesCount", { hasText: /^1 of/ }).waitFor();
      await page.keyboard.press("Escape");
      await editor.type(text);
    },
    async showProblem(text) {
      await page.locator(".editor-instance .squiggly-error").first().waitFor();
      await page.keyboard.press("F8");
      await page.locator(".marker-widget", { hasText: text }).waitFor();
    },
  };
  await statusItem.waitFor();
  return editor;
}

function scenario(name, files, steps) {
  test(name, async (t) => {
    const editor = await open(t, files);
    await steps(editor, t).finally(() => picture(editor.page, "last"));
  });
}

scenario("Mult is typed from nothing and turns green, and a mistake is mended, covered and debugged", { ...SCRIPT, "Mult.asm": "" }, async (editor) => {
  const { page, root, status, line, command } = editor;
  await status("1 not begun");
  await editor.statusItem.click();
  await editor.openFile("Mult.asm");
  // `k` is the start of `KBD`, and `D=M` that of other computations.
  const program = MULT.replace("(LOOP)", "@k\nM=0\n(LOOP)");
  await editor.type(program);
  await status("1 passed");
  await editor.icons("passed").first().waitFor();
  await line("Mult.tst, 120 steps").waitFor();
  await page.keyboard.press("Control+s");
  await until(() => fs.readFileSync(`${root}/Mult.asm`, "utf8") === program);

  await editor.replace("M=D+M", "M+=D");
  await status("1 of 1 not passing");
  await editor.icons("error").first().waitFor();
  // The marks so far may be those of a half-typed line.
  await setTimeout(1000);
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+.");
  await page.locator(".action-widget", { hasText: "Write M=M+D" }).waitFor();
  await page.keyboard.press("Enter");
  await status("1 passed");
  await command("Run All Tests with Coverage");
  await page.locator(".coverage-deco-gutter").first().waitFor();
  await command("Clear Coverage");

  await line("@R0").click();
  await editor.replace("M=M+D", "M=D");
  await editor.icons("failed").first().waitFor();
  await page.keyboard.press("Control+s");
  await command("Debug All Tests");
  const frame = (step) => page.locator(".debug-call-stack .stack-frame", { hasText: `at step ${step}` }).waitFor();
  await frame(120);
  await page.locator(".debug-toolbar .codicon-debug-step-back").click();
  await frame(119);
});

const COURSE = { "02/ALU.hdl": WRONG_ALU, "04/Mult.asm": MULT, "04/Mult.tst": SCRIPT["Mult.tst"], "04/Mult.cmp": SCRIPT["Mult.cmp"] };

scenario("a wrong ALU is found and fixed, other results outlast many edits, and no tick outlasts the server", { ...COURSE, "04/Fill.tst": "repeat { ticktock; }" }, async (editor) => {
  const { page, status } = editor;
  await status("1 of 2 not passing");
  await editor.statusItem.click();
  await page.locator(".test-explorer .monaco-list-row", { hasText: "hackbuild" }).or(page.locator(".test-explorer .monaco-list-row", { hasText: "04" })).first().click();
  await page.locator(".test-explorer", { hasText: "skipped: it is interactive" }).waitFor();
  await editor.openFile("ALU.hdl");
  await editor.showProblem(/ng is \d, and should be \d[^]*inputs: x = [^]*out\[14\]=ng/);
  await picture(page, "vscode");
  await page.keyboard.press("Escape");
  await editor.replace("14]=ng", "15]=ng");
  await status("2 passed");
  await editor.line("proved").waitFor();

  // VS Code keeps only 128 runs, and each of these changes starts a run.
  await page.keyboard.press("Control+End");
  for (let edit = 0; edit < 66; edit++) {
    await page.keyboard.press("Control+Home");
    for (const key of ["x", "Backspace"]) {
      await page.keyboard.press(key);
      await setTimeout(330);
    }
  }
  await status("2 passed");
  await page.locator(".test-explorer .monaco-list-row", { hasText: "Mult.tst" }).locator(".codicon-testing-passed-icon").waitFor();

  editor.setBinary("no-such-hackbuild");
  await editor.statusItem.locator(".codicon-warning").waitFor();
  await until(async () => await editor.icons("passed").count() === 0);
});

const UNZEROED = TRANSLATOR.replace('f" {PUSH}" * int(operands[1])', '" @SP M=M+1" * int(operands[1])');

scenario("a translator that does not zero its locals is found and fixed, and one that hangs shows as running", { ...VM_PROJECT, "VMTranslator.py": UNZEROED }, async (editor, t) => {
  const { page, status, write } = editor;
  await status("1 of 1 not passing");
  await editor.statusItem.click();
  await editor.openFile("Main.vm");
  await editor.showProblem(/`function Main.add 1` is translated wrongly: .*local 0/);
  await picture(page, "translator");
  await page.locator(".marker-widget .filename", { hasText: "Sum.asm" }).click();
  await page.locator(".tab.active", { hasText: "Sum.asm" }).waitFor();
  await editor.line("// function Main.add 1").waitFor();

  await editor.openFile("VMTranslator.py");
  await editor.replace("SP M=M+1", "SP AM=M+1 A=A-1 M=0");
  await page.keyboard.press("Control+s");
  await status("1 passed");
  await editor.icons("passed").first().waitFor();

  write("VMTranslator.py", HANGING);
  const saved = Date.now();
  await status("1 running");
  await page.locator(".test-explorer .computed-state.codicon-modifier-spin").first().waitFor();
  t.diagnostic(`running was shown after ${Date.now() - saved} ms`);
  assert.equal(await editor.icons("passed").count(), 0);
  write("VMTranslator.py", TRANSLATOR);
  await status("1 passed");
  await editor.icons("passed").first().waitFor();
});

// What the tests with real clients share. HACKBUILD names the binary.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";

export const BINARY = path.resolve(process.env.HACKBUILD ?? "target/debug/hackbuild");

export const MULT = `// Multiplies R0 by R1 into R2.
@R2
M=0
(LOOP)
@R1
MD=M-1
@END
D;JLT
// one more R0
@R0
D=M
@R2
M=D+M
@LOOP
0;JMP
(END)
@END
0;JMP
`;

const round = (x, y) => `set PC 0, set RAM[0] ${x}, set RAM[1] ${y};\nrepeat 60 { ticktock; }\noutput;\n`;
export const SCRIPT = {
  "Mult.tst": `load Mult.asm, compare-to Mult.cmp, output-list RAM[2]%D1.6.1;\n${round(5, 1)}${round(3, 2)}`,
  "Mult.cmp": "| RAM[2] |\n|      5 |\n|      6 |\n",
};

export const TRANSLATOR = fs.readFileSync(new URL("../../tests/e2e/frontends/VMTranslator.py", import.meta.url), "utf8");
export const HANGING = "while True:\n    pass\n";

/** A VM program whose script passes only if the translator sets a function's locals to 0. */
export const VM_PROJECT = {
  "hackbuild.toml": `[frontend.vm]\nfrom = "vm"\nto = "asm"\ninputs = ["VMTranslator.py"]\nrun = ["python3", "VMTranslator.py", "{source}"]\n`,
  "VMTranslator.py": TRANSLATOR,
  "Sum/Main.vm": "function Main.add 1\npush local 0\npush argument 0\nadd\nreturn\n",
  "Sum/Sys.vm": "function Sys.init 0\npush constant 21\ncall Main.add 1\nlabel END\ngoto END\n",
  "Sum/Sum.tst": "load Sum.asm, compare-to Sum.cmp, set RAM[267] 99, repeat 400 { ticktock; } output-list RAM[261]%D1.8.1; output;\n",
  "Sum/Sum.cmp": "|RAM[261]|\n|21|\n",
};

export async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    assert.ok(tries < 600, `never: ${condition}`);
    await setTimeout(50);
  }
}

/** Saves a picture of the page, if PICTURES names a folder for it. */
export const picture = (page, name) => process.env.PICTURES && page.screenshot({ path: `${process.env.PICTURES}/${name}.png` });

/** A folder with these files, and a cache of its own beside it. Both are removed when the process ends. */
export function project(files) {
  const outside = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "hackbuild-")));
  process.once("exit", () => fs.rmSync(outside, { recursive: true, force: true, maxRetries: 5 }));
  const root = path.join(outside, "project");
  const write = (name, text) => {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), text);
  };
  Object.entries(files).forEach(([name, text]) => write(name, text));
  return { outside, root, write, env: { ...process.env, HACKBUILD_CACHE_DIR: path.join(outside, "cache") } };
}

/** Starts a server, and waits for the URL that it prints. */
export async function serve(t, command, args, options) {
  const child = spawn(command, args, { ...options, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.exitCode === null && process.kill(-child.pid, "SIGKILL"));
  let said = "";
  child.stdout.on("data", (data) => (said += data));
  while (!/http:\/\/127.*\n/.test(said)) await once(child.stdout, "data");
  return { child, url: said.match(/http:\/\/127\S+/)[0] };
}

/** A page on a laptop's screen. It can reach nothing but files and loopback. */
export async function newPage(t, viewport = { width: 1280, height: 720 }) {
  const folders = process.env.PATH.split(path.delimiter);
  const executablePath = folders.map((folder) => path.join(folder, "chromium")).find(fs.existsSync);
  const browser = await chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
  t.after(() => browser.close());
  return browser.newPage({ viewport });
}

/** The ids of the processes whose executable is under `folder`. */
export function processesUnder(folder) {
  const isUnder = (id) => {
    try {
      return fs.readlinkSync(`/proc/${id}/exe`).startsWith(folder);
    } catch {
      return false;
    }
  };
  return fs.readdirSync("/proc").filter(isUnder);
}

// The server in real Neovim and Helix, each configured with the lines in the manual.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { stripVTControlCharacters } from "node:util";
import { BINARY, MULT, SCRIPT, project, until } from "./support.mjs";

const MANUAL = fs.readFileSync(new URL("../../docs/editors.md", import.meta.url), "utf8");
const snippet = (language) => MANUAL.split(`\`\`\`${language}\n`)[1].split("```")[0];

const WRONG_OR = "CHIP Or { IN a, b; OUT out; PARTS:\nXor(a=a, b=b, out=out);\n}\n";

/** Returns a project whose environment has `hackbuild` on its PATH, and the editors' own files in its outer folder. */
function withEditors(files) {
  const { outside, root, env, write } = project(files);
  fs.mkdirSync(`${outside}/bin`);
  fs.symlinkSync(BINARY, `${outside}/bin/hackbuild`);
  const folders = Object.fromEntries(["CONFIG", "DATA", "STATE", "CACHE"].map((kind) => [`XDG_${kind}_HOME`, outside]));
  return { root, write, env: { ...env, ...folders, PATH: `${outside}/bin${path.delimiter}${env.PATH}`, TERM: "xterm-256color" } };
}

test("Neovim shows verdicts on unsaved buffers in several folders, with no project marker", () => {
  const { root, env, write } = withEditors({ "a/Mult.asm": MULT, "b/Or.hdl": WRONG_OR, "c/Main.vm": "push lokal 0\n" });
  Object.entries(SCRIPT).forEach(([name, text]) => write(`a/${name}`, text));
  write("../nvim/init.lua", snippet("lua"));
  write("../try.lua", `
    local function report(is_bad)
      vim.wait(20000, function() return (#vim.diagnostic.get(0) > 0) == is_bad end)
      local first = vim.diagnostic.get(0)[1]
      io.write(first and (first.lnum + 1 .. " " .. first.message:match("[^\\n]*")) or "clean", "\\n")
    end
    for _, line in ipairs({ "M=D", "M=D+M" }) do
      vim.api.nvim_buf_set_lines(0, 12, 13, true, { line })
      report(line == "M=D")
    end
    io.write(vim.bo.commentstring, "\\n")
    for _, file in ipairs({ "b/Or.hdl", "c/Main.vm" }) do
      vim.cmd.edit(file)
      report(true)
    end
    vim.cmd("qall!")`);
  const command = ["--headless", "-n", "a/Mult.asm", "-c", "autocmd VimEnter * ++nested luafile ../try.lua"];
  const lines = String(execFileSync("nvim", command, { cwd: root, env, timeout: 100_000 })).split("\n");
  assert.deepEqual(lines.slice(0, 4), ["13 RAM[2] is 3, but line 3 of Mult.cmp expects 6", "clean", "// %s", "2 out is 0, and should be 1"]);
  assert.match(lines[4], /^1 .*lokal/);
});

test("Helix shows the verdict on a program and on a chip", async (t) => {
  const { root, env, write } = withEditors({ ...SCRIPT, "Mult.asm": MULT.replace("M=D+M", "M=D"), "Or.hdl": WRONG_OR });
  write("../helix/languages.toml", snippet("toml"));
  for (const [place, message] of [["Mult.asm:13", "RAM[2]is3"], ["Or.hdl:2", "outis0,andshouldbe1"]]) {
    // Helix needs a terminal, which `script` provides.
    const helix = spawn("script", ["-qfec", `stty rows 40 cols 160; hx ${place}`, "/dev/null"], { cwd: root, env });
    t.after(() => helix.kill("SIGKILL"));
    let screen = "";
    helix.stdout.on("data", (data) => (screen += data));
    await until(() => stripVTControlCharacters(screen).replace(/\s/g, "").includes(message));
    helix.stdin.write(":q!\r");
    await until(() => helix.exitCode !== null);
  }
});

// The server in real Neovim, and the packed extension in real VS Code. With PICTURES set, it takes the README's picture.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { setTimeout } from "node:timers/promises";
import { BINARY, MULT, SCRIPT, newPage, project, serve } from "./support.mjs";

test("Neovim shows the verdict on an unsaved buffer", () => {
  const { root, env } = project({ ...SCRIPT, "Mult.asm": MULT, "try.lua": `
    local client = vim.lsp.start_client({ cmd = { "${BINARY}", "lsp" }, root_dir = vim.fn.getcwd() })
    vim.lsp.buf_attach_client(0, client)
    for _, line in ipairs({ "M=D", "M=D+M" }) do
      vim.api.nvim_buf_set_lines(0, 12, 13, true, { line })
      vim.wait(20000, function() return (#vim.diagnostic.get(0) > 0) == (line == "M=D") end)
      local first = vim.diagnostic.get(0)[1]
      io.write(first and (first.lnum + 1 .. " " .. first.message .. "\\n") or "clean")
    end
    vim.cmd("quit!")` });
  const said = execFileSync("nvim", ["--clean", "--headless", "-n", "Mult.asm", "-c", "luafile try.lua"], { cwd: root, env });
  assert.match(String(said), /^13 RAM\[2\] is 3, but line 3 of Mult.cmp expects 6\n[^]*\nclean$/);
});

test("VS Code marks a mistake, mends it, turns the test green, and steps back", async (t) => {
  const cases = `//! .case "all small" R0 in 0..20, R1 in 0..20 => R2 == old(R0) * old(R1)\n`;
  const { outside, root, env } = project({ ...SCRIPT, "Mult.asm": MULT + cases });
  const [data, extensions] = ["data", "extensions"].map((name) => path.join(outside, name));
  ["User", "Machine"].forEach((scope) => fs.mkdirSync(path.join(data, scope), { recursive: true }));
  fs.writeFileSync(path.join(data, "Machine/settings.json"), JSON.stringify({ "hackbuild.path": BINARY }));
  fs.writeFileSync(path.join(data, "User/settings.json"), JSON.stringify({
    "files.autoSave": "off", "workbench.startupEditor": "none", "editor.minimap.enabled": false,
    "workbench.secondarySideBar.defaultVisibility": "hidden", "chat.disableAIFeatures": true, "editor.quickSuggestions": false,
    "editor.suggestOnTriggerCharacters": false, "telemetry.telemetryLevel": "off",
  }));
  const options = { env: { ...env, EXTENSIONS_GALLERY: "{}", XDG_CONFIG_HOME: outside, XDG_DATA_HOME: outside } };
  const common = ["--user-data-dir", data, "--extensions-dir", extensions];
  execFileSync("code-server", [...common, "--install-extension", "editors/vscode/hackbuild.vsix"], options);
  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"];
  const { url } = await serve(t, "code-server", [...common, ...quiet, "--auth", "none", "--bind-addr", "127.0.0.1:0"], options);

  const page = await newPage(t);
  page.setDefaultTimeout(60_000);
  const picture = (name) => process.env.PICTURES && page.screenshot({ path: `${process.env.PICTURES}/${name}.png` });
  const status = (text) => page.locator(".statusbar-item", { hasText: text }).waitFor();
  const line = (text) => page.locator(".view-line", { hasText: text }).first();
  const retype = async (old, text) => {
    await line(old).click({ position: { x: 2, y: 5 } });
    await page.keyboard.press("Shift+End");
    await page.keyboard.type(text);
  };
  const command = async (name) => {
    await page.keyboard.press("F1");
    await page.keyboard.type(name);
    await page.locator(".quick-input-list .monaco-list-row", { hasText: name }).first().click();
  };
  try {
    await page.goto(`${url}?folder=${root}`);
    await page.getByRole("treeitem", { name: "Mult.asm" }).click();
    await status("2 passed");
    await page.locator(".statusbar-item", { hasText: "2 passed" }).click();

    await retype("M=D+M", "M+=D");
    await page.locator(".squiggly-error").first().waitFor();
    await status("2 of 2 not passing");
    await page.locator(".test-explorer .codicon-testing-error-icon").first().waitFor();
    // The marks so far may be those of a half-typed line.
    await setTimeout(1000);
    await page.keyboard.press("Control+.");
    await page.locator(".action-widget", { hasText: "Write M=M+D" }).waitFor();
    await page.keyboard.press("Enter");
    await status("2 passed");
    await page.locator(".test-explorer .codicon-testing-passed-icon").first().waitFor();
    await line("Mult.tst, 120 steps").waitFor();

    await command("Run All Tests with Coverage");
    await page.locator(".coverage-deco-gutter").first().waitFor();
    await command("Clear Coverage");

    await retype("M=M+D", "M=D");
    await status("2 of 2 not passing");
    await setTimeout(1000);
    await line(/^M=D(?!\+)/).hover({ position: { x: 10, y: 5 } });
    await page.locator(".monaco-hover", { hasText: "the last writes to RAM[2]" }).first().waitFor();
    await picture("vscode");

    await command("Debug All Tests");
    const frame = (step) => page.locator(".debug-call-stack .stack-frame", { hasText: `at step ${step}` }).waitFor();
    await frame(26);
    await page.locator(".debug-toolbar .codicon-debug-step-back").click();
    await frame(25);
  } finally {
    await picture("last");
  }
});

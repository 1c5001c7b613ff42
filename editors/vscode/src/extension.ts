// Finds the binary, and shows what it says.

import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { Tests } from "./tests";

interface Status {
  text: string;
  error: string | null;
  summary?: { expected: number; pass: number; skip: number };
}

const LANGUAGES = ["hack-asm", "hack-cases", "hack-script", "hack-comparison", "hack-image"];

let client: LanguageClient | undefined;

function binary(): string {
  return vscode.workspace.getConfiguration("hackbuild").get("path", "hackbuild");
}

function show(item: vscode.StatusBarItem, { text, error, summary }: Status): void {
  const bad = summary ? summary.expected - summary.pass - summary.skip : 0;
  if (!summary || error) item.text = "$(warning) hackbuild";
  else if (bad > 0) item.text = `$(error) ${String(bad)} of ${String(bad + summary.pass)} not passing`;
  else item.text = summary.pass > 0 ? `$(pass) ${String(summary.pass)} passed` : "$(circle-outline) no tests ran";
  item.tooltip = error ?? text;
  item.show();
}

async function start(item: vscode.StatusBarItem, tests: Tests): Promise<void> {
  await deactivate();
  const args = vscode.workspace.isTrusted ? ["lsp", "--trusted"] : ["lsp"];
  const documentSelector = [
    ...LANGUAGES.map((language) => ({ scheme: "file", language })),
    { scheme: "file", pattern: "**/{hackbuild.toml,*.vm}" },
  ];
  const started = new LanguageClient("hackbuild", { command: binary(), args }, { documentSelector });
  client = started;
  started.onNotification("hackbuild/status", (status: Status) => {
    show(item, status);
    tests.update(started);
  });
  try {
    await started.start();
  } catch {
    show(item, { text: "", error: `Cannot start ${binary()}. Install hackbuild, or set hackbuild.path.` });
  }
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const item = vscode.window.createStatusBarItem("hackbuild", vscode.StatusBarAlignment.Left);
  item.command = "workbench.view.testing.focus";
  const tests = new Tests();
  const restart = (): Promise<void> => start(item, tests);
  context.subscriptions.push(
    item,
    tests,
    vscode.commands.registerCommand("hackbuild.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("hackbuild") && restart()),
    vscode.debug.registerDebugAdapterDescriptorFactory("hackbuild", {
      createDebugAdapterDescriptor: () =>
        new vscode.DebugAdapterExecutable(binary(), ["dap"], { cwd: vscode.workspace.workspaceFolders?.[0]?.uri.fsPath }),
    }),
    vscode.debug.registerDebugConfigurationProvider("hackbuild", {
      // With no launch file, F5 debugs the file in the editor.
      resolveDebugConfiguration: (_, given) =>
        given.target ? given : { ...given, type: "hackbuild", request: "launch", name: "Hack", target: "${file}" },
    }),
  );
  await restart();
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.stop();
}

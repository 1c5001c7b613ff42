// Starts the language server and the debug adapter, and connects the server to the status item and the Test Explorer.

import * as vscode from "vscode";
import { LanguageClient, State } from "vscode-languageclient/node";
import { Status, StatusItem } from "./status";
import { TestChanges, Tests } from "./tests";

const LANGUAGES = ["hack-asm", "hack-cases", "hack-script", "hack-comparison", "hack-image", "hack-hdl", "hack-vm"];

let client: LanguageClient | undefined;

function binary(): string {
  return vscode.workspace.getConfiguration("hackbuild").get("path", "hackbuild");
}

// An open chip is checked again when one of its parts changes on disk, even if no test uses the part.
const chipFiles = vscode.workspace.createFileSystemWatcher("**/*.hdl");

async function start(item: StatusItem, tests: Tests): Promise<void> {
  await deactivate();
  item.showNoServer(null);
  const args = vscode.workspace.isTrusted ? ["lsp", "--trusted"] : ["lsp"];
  // Another extension may have claimed one of these file types for its own language.
  const documentSelector = [
    ...LANGUAGES.map((language) => ({ scheme: "file", language })),
    { scheme: "file", pattern: "**/{hackbuild.toml,*.vm,*.hdl,*.jack}" },
  ];
  const synchronize = { fileEvents: chipFiles };
  const options = { documentSelector, synchronize, initializationOptions: { testsChanged: true } };
  const started = new LanguageClient("hackbuild", { command: binary(), args }, options);
  client = started;
  tests.connect(started);
  started.onNotification("hackbuild/status", (status: Status) => {
    item.show(status);
  });
  started.onNotification("hackbuild/testsChanged", (changes: TestChanges) => {
    tests.update(changes);
  });
  started.onDidChangeState(({ newState }) => {
    if (newState !== State.Stopped || client !== started) return;
    tests.connect(started);
    item.showNoServer("The server has stopped, so nothing is tested. Run the command hackbuild: Restart.");
  });
  try {
    await started.start();
  } catch {
    item.showNoServer(`Cannot start ${binary()}. Install hackbuild, or set hackbuild.path.`);
  }
}

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const item = new StatusItem();
  const tests = new Tests();
  const restart = (): Promise<void> => start(item, tests);
  context.subscriptions.push(
    item,
    tests,
    vscode.commands.registerCommand("hackbuild.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeWorkspaceFolders(restart),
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

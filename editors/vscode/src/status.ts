// The item in the status bar.

import * as vscode from "vscode";

/** The parameters of `hackbuild/status`. */
export interface Status {
  text: string;
  summary?: { expected: number; pass: number; skip: number };
  running: number;
  notBegun: number;
  finished: boolean;
  error: string | null;
  notes: string[];
}

function label({ summary, running, notBegun, finished, error }: Status): string {
  if (error) return "$(warning) hackbuild";
  if (!summary) return finished ? "$(warning) hackbuild" : "$(sync~spin) hackbuild";
  const { expected, pass, skip } = summary;
  const bad = expected - pass - skip - running - notBegun;
  const counts = [];
  if (running > 0) counts.push(`${String(running)} running`);
  if (bad > 0) counts.push(`${String(bad)} of ${String(bad + pass + running)} not passing`);
  else if (running === 0) counts.push(pass > 0 ? `${String(pass)} passed` : "no tests ran");
  if (skip > 0) counts.push(`${String(skip)} skipped`);
  if (notBegun > 0) counts.push(`${String(notBegun)} not begun`);
  let icon = pass > 0 ? "pass" : "circle-outline";
  if (bad > 0) icon = "error";
  if (running > 0) icon = "sync~spin";
  return `$(${icon}) ${counts.join(", ")}`;
}

export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("hackbuild", vscode.StatusBarAlignment.Left);

  constructor() {
    this.item.command = "workbench.view.testing.focus";
  }

  show(status: Status): void {
    this.item.text = label(status);
    this.item.tooltip = [status.error ?? status.text, ...status.notes].join("\n\n");
    this.item.show();
  }

  /** Shows that there are no verdicts, because the server is starting or because of `error`. */
  showNoServer(error: string | null): void {
    this.show({ text: "starting", running: 0, notBegun: 0, finished: false, error, notes: [] });
  }

  dispose(): void {
    this.item.dispose();
  }
}

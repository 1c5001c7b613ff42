// The Test Explorer. The server tests as you type, so to run a test is to ask for its verdict.

import * as vscode from "vscode";
import { LanguageClient, Location } from "vscode-languageclient/node";

interface Test {
  id: string;
  file: string;
  case: string | null;
  profile: string;
  uri: string;
  line: number;
  target: string;
  verdict: string | null;
  report: string | null;
  message: string | null;
  location: Location | null;
  generated: Location[];
  notBegun: boolean;
}

/** The parameters of `hackbuild/testsChanged`. */
export interface TestChanges {
  tests: Test[];
  all: boolean;
}

interface Covered {
  uri: string;
  lines: { line: number; runs: number; ways: number[] | null }[];
}

/** Changes are collected for this many milliseconds. Most verdicts are back by then, and need no spinner. */
const DELAY = 250;

const RUNNING = "running";

/** Returns a text that is the same for two results exactly if they look the same. */
function appearance({ verdict, report, location, generated }: Test): string {
  return verdict ? JSON.stringify([verdict, report, verdict === "fail" && location, generated]) : RUNNING;
}

export class Tests implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController("hackbuild", "hackbuild");
  private readonly details = new WeakMap<vscode.FileCoverage, vscode.StatementCoverage[]>();
  private readonly known = new Map<string, { test: Test; item: vscode.TestItem }>();
  /** The appearance of each test in the latest automatic run. */
  private readonly shown = new Map<string, string>();
  /** The latest automatic run, which stays open while any of its tests is running. */
  private openRun?: vscode.TestRun;
  private client?: LanguageClient;
  private timer?: NodeJS.Timeout;

  constructor() {
    const { Run, Debug, Coverage } = vscode.TestRunProfileKind;
    this.controller.createRunProfile("Run", Run, (request, token) => this.run(request, token, false), true);
    this.controller.createRunProfile("Debug", Debug, (request) => this.debug(request), true);
    const coverage = this.controller.createRunProfile("Coverage", Coverage, (request, token) => this.run(request, token, true), true);
    coverage.loadDetailedCoverage = (_, file) => Promise.resolve(this.details.get(file) ?? []);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.controller.dispose();
  }

  /** Forgets all tests, because their results came from a server that has stopped. */
  connect(client: LanguageClient): void {
    this.client = client;
    this.update({ tests: [], all: true });
  }

  update({ tests, all }: TestChanges): void {
    const ids = new Set(tests.map(({ id }) => id));
    for (const [id, { item }] of this.known) {
      if (!all || ids.has(id)) continue;
      const folder = item.parent;
      (folder?.children ?? this.controller.items).delete(id);
      if (folder?.children.size === 0) this.controller.items.delete(folder.id);
      this.known.delete(id);
    }
    for (const test of tests) {
      const item = this.known.get(test.id)?.item ?? this.addItem(test);
      item.range = new vscode.Range(test.line, 0, test.line, 0);
      if (test.verdict) {
        const remark = test.notBegun ? "not begun" : test.verdict === "skip" && `skipped: ${test.message ?? ""}`;
        item.description = [test.profile !== "hack16" && test.profile, remark].filter(Boolean).join(", ");
      }
      this.known.set(test.id, { test, item });
    }
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.showResults();
    }, DELAY);
  }

  /** A test is listed under its file's folder. */
  private addItem(test: Test): vscode.TestItem {
    const nameStart = test.file.lastIndexOf("/") + 1;
    const label = test.file.slice(nameStart) + (test.case ? `#${test.case}` : "");
    const item = this.controller.createTestItem(test.id, label, vscode.Uri.parse(test.uri));
    let siblings = this.controller.items;
    if (nameStart > 0) {
      const path = test.file.slice(0, nameStart - 1);
      const folder = siblings.get(`${path}/`) ?? this.controller.createTestItem(`${path}/`, path);
      siblings.add(folder);
      siblings = folder.children;
    }
    siblings.add(item);
    return item;
  }

  /**
   * VS Code shows results only through runs, keeps only the last 128 runs, and lets no result change within a run.
   * So a new run starts only if a result has changed, and that run has the results of all the tests.
   */
  private showResults(): void {
    const tests = [...this.known.values()];
    let changed = tests.filter(({ test }) => this.shown.get(test.id) !== appearance(test));
    if (changed.length > 0 && !(this.openRun && changed.every(({ test }) => this.shown.get(test.id) === RUNNING))) {
      const earlier = this.openRun;
      const request = new vscode.TestRunRequest(tests.map(({ item }) => item), undefined, undefined, false, true);
      this.openRun = this.controller.createTestRun(request, "As you type", false);
      earlier?.end();
      changed = tests;
    }
    for (const id of this.shown.keys()) if (!this.known.has(id)) this.shown.delete(id);
    for (const { test, item } of changed) {
      this.shown.set(test.id, appearance(test));
      if (this.openRun) this.report(this.openRun, test, item);
    }
    if (tests.every(({ test }) => test.verdict)) {
      this.openRun?.end();
      this.openRun = undefined;
    }
  }

  private chosen({ include, exclude }: vscode.TestRunRequest): { test: Test; item: vscode.TestItem }[] {
    const isIn = (items: readonly vscode.TestItem[], item: vscode.TestItem): boolean =>
      items.some((other) => other.id === item.id || other.id === item.parent?.id);
    return [...this.known.values()].filter(({ item }) => (!include || isIn(include, item)) && !isIn(exclude ?? [], item));
  }

  private report(run: vscode.TestRun, test: Test, item: vscode.TestItem): void {
    const message = (text: string, location: Location | null): vscode.TestMessage =>
      Object.assign(new vscode.TestMessage(text), { location: location ? this.client?.protocol2CodeConverter.asLocation(location) : undefined });
    // A syntax error already has a diagnostic, and would only be in the way of typing if it were shown twice.
    const messages = [message(test.report ?? "", test.verdict === "fail" ? test.location : null)];
    messages.push(...test.generated.map((location) => message("The generated code", location)));
    if (!test.verdict) run.started(item);
    else if (test.verdict === "pass") run.passed(item);
    else if (test.verdict === "fail") run.failed(item, messages);
    else if (test.verdict === "skip" || test.notBegun) run.skipped(item);
    else run.errored(item, messages);
  }

  private async run(request: vscode.TestRunRequest, token: vscode.CancellationToken, withCoverage: boolean): Promise<void> {
    const run = this.controller.createTestRun(request);
    token.onCancellationRequested(() => {
      run.end();
    });
    try {
      for (const { item } of this.chosen(request)) run.started(item);
      // The answer comes once the round has ended, after the notifications of all its verdicts.
      await this.client?.sendRequest("hackbuild/tests");
      if (token.isCancellationRequested) return;
      const chosen = this.chosen(request);
      for (const { test, item } of chosen) this.report(run, test, item);
      const tests = chosen.map(({ test }) => test.id);
      const files = withCoverage ? await this.client?.sendRequest<Covered[]>("hackbuild/coverage", { tests }) : [];
      for (const file of files ?? []) run.addCoverage(this.coverage(file));
    } finally {
      run.end();
    }
  }

  private coverage({ uri, lines }: Covered): vscode.FileCoverage {
    const statements = lines.map(({ line, runs, ways }) => {
      const branches = ways?.map((count, way) => new vscode.BranchCoverage(count, undefined, way ? "not taken" : "taken"));
      return new vscode.StatementCoverage(runs, new vscode.Position(line, 0), branches);
    });
    const file = vscode.FileCoverage.fromDetails(vscode.Uri.parse(uri), statements);
    this.details.set(file, statements);
    return file;
  }

  /** Of several tests, the first that fails is debugged. */
  private async debug(request: vscode.TestRunRequest): Promise<void> {
    const tests = this.chosen(request).map(({ test }) => test);
    const test = tests.find(({ verdict }) => verdict === "fail") ?? tests.at(0);
    if (!test) return;
    const { id, target, profile } = test;
    await vscode.debug.startDebugging(undefined, { type: "hackbuild", request: "launch", name: id, target, profile });
  }
}

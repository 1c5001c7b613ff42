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
  location: Location | null;
}

interface Covered {
  uri: string;
  lines: { line: number; runs: number; ways: number[] | null }[];
}

/** The list is asked for once typing has paused for this many milliseconds. */
const PAUSE = 150;

export class Tests implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController("hackbuild", "hackbuild");
  private readonly details = new WeakMap<vscode.FileCoverage, vscode.StatementCoverage[]>();
  private known = new Map<string, { test: Test; item: vscode.TestItem }>();
  private client?: LanguageClient;
  private timer?: NodeJS.Timeout;

  constructor() {
    const { Run, Debug, Coverage } = vscode.TestRunProfileKind;
    this.controller.createRunProfile("Run", Run, (request) => this.run(request, false), true);
    this.controller.createRunProfile("Debug", Debug, (request) => this.debug(request), true);
    const coverage = this.controller.createRunProfile("Coverage", Coverage, (request) => this.run(request, true), true);
    coverage.loadDetailedCoverage = (_, file) => Promise.resolve(this.details.get(file) ?? []);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.controller.dispose();
  }

  /** After a round. */
  update(client: LanguageClient): void {
    this.client = client;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.showChanges(), PAUSE);
  }

  private async showChanges(): Promise<void> {
    const changed = await this.fetch();
    if (changed.length === 0) return;
    const request = new vscode.TestRunRequest(changed, undefined, undefined, false, true);
    const run = this.controller.createTestRun(request, "As you type", false);
    for (const item of changed) this.report(run, item);
    run.end();
  }

  /** Brings the tree up to date, and returns the tests that have changed. */
  private async fetch(): Promise<vscode.TestItem[]> {
    const tests = (await this.client?.sendRequest<Test[]>("hackbuild/tests")) ?? [];
    const before = this.known;
    const files = new Map<vscode.TestItem, vscode.TestItem[]>();
    const changed = [];
    this.known = new Map();
    for (const test of tests) {
      const uri = vscode.Uri.parse(test.uri);
      const file = this.controller.items.get(test.file) ?? this.controller.createTestItem(test.file, test.file, uri);
      this.controller.items.add(file);
      const item = file.children.get(test.id) ?? this.controller.createTestItem(test.id, test.case ?? test.profile, uri);
      item.description = test.case ? test.profile : undefined;
      item.range = new vscode.Range(test.line, 0, test.line, 0);
      files.set(file, [...(files.get(file) ?? []), item]);
      this.known.set(test.id, { test, item });
      if (JSON.stringify(before.get(test.id)?.test) !== JSON.stringify(test)) changed.push(item);
    }
    for (const [file, items] of files) file.children.replace(items);
    this.controller.items.replace([...files.keys()]);
    return changed;
  }

  private chosen({ include, exclude }: vscode.TestRunRequest): { test: Test; item: vscode.TestItem }[] {
    const isIn = (items: readonly vscode.TestItem[], item: vscode.TestItem): boolean =>
      items.some((other) => other.id === item.id || other.id === item.parent?.id);
    return [...this.known.values()].filter(({ item }) => (!include || isIn(include, item)) && !isIn(exclude ?? [], item));
  }

  private report(run: vscode.TestRun, item: vscode.TestItem): void {
    const test = this.known.get(item.id)?.test;
    const message = new vscode.TestMessage(test?.report ?? "");
    if (test?.location) message.location = this.client?.protocol2CodeConverter.asLocation(test.location);
    if (test?.verdict === "pass") run.passed(item);
    else if (test?.verdict === "fail") run.failed(item, message);
    else if (!test?.verdict || test.verdict === "skip") run.skipped(item);
    else run.errored(item, message);
  }

  private async run(request: vscode.TestRunRequest, withCoverage: boolean): Promise<void> {
    const run = this.controller.createTestRun(request);
    try {
      await this.showChanges();
      const chosen = this.chosen(request);
      for (const { item } of chosen) this.report(run, item);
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

  /** Of several, the first that fails. */
  private async debug(request: vscode.TestRunRequest): Promise<void> {
    const tests = this.chosen(request).map(({ test }) => test);
    const test = tests.find(({ verdict }) => verdict === "fail") ?? tests.at(0);
    if (!test) return;
    const { id, target, profile } = test;
    await vscode.debug.startDebugging(undefined, { type: "hackbuild", request: "launch", name: id, target, profile });
  }
}

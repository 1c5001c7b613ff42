// The adapter, driven by the client that VS Code's own adapters are tested with.

import assert from "node:assert/strict";
import path from "node:path";
import test from "node:test";
import { setTimeout } from "node:timers/promises";
import { DebugClient } from "@vscode/debugadapter-testsupport";
import { BINARY, MULT, SCRIPT, processesUnder, project } from "./support.mjs";

test("from a failure back to the line that wrote the cell", async () => {
  const { outside, root, env } = project({ ...SCRIPT, "Mult.asm": MULT.replace("M=D+M", "M=D") });
  const client = new DebugClient(BINARY, "dap", "hackbuild", { cwd: root, env });
  const thread = { threadId: 1 };
  const stop = async (request) => {
    const [{ body }] = await Promise.all([client.waitForEvent("stopped"), request]);
    return [body.reason, (await client.stackTraceRequest(thread)).body.stackFrames[0].line];
  };
  const value = async (expression) => (await client.evaluateRequest({ expression })).body.result;
  await client.start();
  await Promise.all([client.waitForEvent("initialized"), client.launch({ target: "Mult.tst" })]);
  assert.deepEqual(await stop(client.configurationDoneRequest()), ["exception", 17]);

  const { dataId } = (await client.dataBreakpointInfoRequest({ name: "R2" })).body;
  await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] });
  assert.deepEqual(await stop(client.reverseContinueRequest(thread)), ["data breakpoint", 13]);
  assert.deepEqual(await stop(client.stepBackRequest(thread)), ["step", 12]);
  assert.equal(await value("R1"), "0");

  await client.setDataBreakpointsRequest({ breakpoints: [] });
  const source = { path: path.join(root, "Mult.asm") };
  const placed = await client.setBreakpointsRequest({ source, breakpoints: [{ line: 9, condition: "R0 == 5" }] });
  assert.equal(placed.body.breakpoints[0].line, 10);
  assert.deepEqual(await stop(client.reverseContinueRequest(thread)), ["breakpoint", 10]);
  assert.equal(await value("R0"), "5");
  assert.deepEqual(await stop(client.continueRequest(thread)), ["exception", 17]);

  assert.notEqual(processesUnder(outside).length, 0);
  await client.stop();
  await setTimeout(300);
  assert.deepEqual(processesUnder(outside), []);
});

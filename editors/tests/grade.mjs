// The pages of `grade`, in a real browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import test from "node:test";
import { BINARY, MULT, SCRIPT, newPage, picture, project } from "./support.mjs";

test("the page for 300 students fits a laptop, and leads from the grid to a cause", async (t) => {
  const { root, env, write } = project({});
  for (let number = 0; number < 13; number++) Object.entries(SCRIPT).forEach(([name, text]) => write(`suite/${number}/${name}`, text));
  const programs = [MULT.replace("M=D+M", "M=D"), "D=D*A", "", ...Array(7).fill(MULT)];
  for (let number = 1; number < 300; number++) write(`class/Student ${number}/Mult.asm`, programs[number % 10]);
  write("class/<img src=x onerror=alert(1)>/Mult.asm", MULT);
  execFileSync(BINARY, ["grade", "suite", "class", "--html", "marks.html"], { cwd: root, env });

  const page = await newPage(t);
  await page.goto(`file://${root}/marks.html`);
  assert.equal(await page.locator("#grid tbody tr").count(), 300);
  assert.equal(await page.locator("img").count(), 0);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await page.click("button[data-by=points]");
  assert.equal(await page.locator("#grid tbody td").first().textContent(), "0");
  await page.locator("#grid tbody tr").nth(95).scrollIntoViewIfNeeded();
  await picture(page, "grid");
  await page.fill("#filter", "student 120");
  await page.locator("#grid tbody tr:visible .fail a").first().click();
  assert.match(await page.locator("article:target").innerText(), /steps: 120, words: 14[^]*the last writes to RAM\[2\]/);
  await picture(page, "failure");
});

test("the class page finds, sorts and shows any name, and each feedback page stands alone", async (t) => {
  const { root, env, write } = project({});
  Object.entries(SCRIPT).forEach(([name, text]) => write(`suite/${name}`, text));
  write("suite/Mult.cases", `.case "large numbers, where a/b would overflow" R0 = 1, R1 = 1 => R2 == 1\n`);
  write("suite/hackbuild.toml", "[points]\n'Mult.cases' = 0.66667\n");
  const wrong = MULT.replace("M=D+M", "M=D");
  const names = ["José García", "Zoë", "E\u0301mile", "Pat O’Neil", "Sara Okafor", "محمد علي"];
  names.forEach((name, index) => write(`class/${name}/Mult.asm`, index % 3 === 0 ? MULT : wrong));
  execFileSync(BINARY, ["grade", "suite", "class", "--html", "marks.html", "--feedback", "feedback"], { cwd: root, env });

  const page = await newPage(t);
  await page.goto(`file://${root}/marks.html`);
  const shown = () => page.locator("#grid tbody tr:visible th:first-child").allTextContents();
  assert.deepEqual(await shown(), [2, 0, 3, 4, 1, 5].map((index) => names[index]));
  for (const [search, index] of [["jose", 0], ["Émile", 2], ["O'Neil", 3], ["Okafor, Sara", 4]]) {
    await page.fill("#filter", search);
    assert.deepEqual(await shown(), [names[index]]);
  }
  await page.fill("#filter", "");

  const heading = page.locator("#grid .upright").first();
  assert.equal(await heading.textContent(), "Mult.cases#large numbers, where a/b would overflow");
  assert.ok(await heading.evaluate((span) => span.scrollHeight <= span.clientHeight + 1 && span.scrollWidth <= span.parentElement.clientWidth));
  assert.match(await page.innerText("#tests .worst"), /Mult.tst[^]*33.3%/);
  assert.equal(await page.locator("#grid tbody td").first().textContent(), "0.67");
  assert.match(await page.innerText("#mistakes summary"), /^4 × RAM\[2\] is/);
  await picture(page, "class");

  await page.locator("#grid .fail a").last().click();
  assert.equal((await page.innerText("article:target")).match(/RAM\[2\] is/g).length, 1);
  const summary = page.locator("details:has(article:target) > summary");
  const [name, line] = [await summary.locator("bdi").boundingBox(), await summary.boundingBox()];
  assert.ok(line.y >= 0 && line.y < 100, "the student's name is in view");
  assert.ok(name.x < line.x + 25, "a name that is written from right to left stays before its mark");

  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(`file://${root}/feedback/Sara Okafor.html`);
  assert.match(await page.innerText("body"), /Sara Okafor[^]*0.67 of 1.67 points[^]*the last writes to RAM\[2\]/);
  assert.equal(requests.length, 1);
  await picture(page, "feedback");
});

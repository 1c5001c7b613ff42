// The page of `hackbuild play`. The server holds all the state of the run, and `protocol.rs` has its messages.

const element = (id) => document.getElementById(id);

/** Replacing a node's text ends any selection in it, so text that is the same is left alone. */
function setText(node, text) {
  if (node.textContent !== (text ?? "")) node.textContent = text ?? "";
}

/** The latest frame's `run`, and the listing that came with an earlier frame. */
let run = null;
let listing = null;
let version = null;

// ---- The screen ----

const canvas = element("screen").getContext("2d");
const image = canvas.createImageData(512, 256);
const pixels = new Uint32Array(image.data.buffer);
const shownWords = new Int32Array(8192).fill(-1);

function drawScreen(words) {
  let hasChanged = false;
  words.forEach((word, at) => {
    if (shownWords[at] === word) return;
    shownWords[at] = word;
    hasChanged = true;
    for (let bit = 0; bit < 16; bit++) pixels[at * 16 + bit] = (word >> bit) & 1 ? 0xff000000 : 0xffffffff;
  });
  if (hasChanged) canvas.putImageData(image, 0, 0);
}

// ---- Registers and memory ----

/** A written cell stays marked until the run has moved this many more times. */
const MARKED_MOVES = 4;
let moves = 0;
/** For each register and each address that is shown: its value, and the move at which it was last written. */
let cellHistory = new Map();
let firstAddress = null;

const radix = () => Number(element("format").value);
const targetOf = (cell) => (cell.address === null ? cell.name : `RAM[${cell.address}]`);

function formatted(value) {
  if (radix() === 10) return String(value);
  const digits = listing.wordBits / Math.log2(radix());
  return (value < 0 ? value + 2 ** listing.wordBits : value).toString(radix()).toUpperCase().padStart(digits, "0");
}

/** Reads a number in the base `usual`, or in the base that `0x` or `0b` names. Returns NaN for any other text. */
function parsed(text, usual) {
  const [, sign, rest] = text.toLowerCase().replace(/[\s_]/g, "").match(/^([+-]?)(.*)$/);
  // In hexadecimal, `0B12` is a plain number.
  const named = rest.startsWith("0x") ? 16 : rest.startsWith("0b") && usual !== 16 ? 2 : null;
  const [base, digits] = named ? [named, rest.slice(2)] : [usual, rest];
  const isNumber = digits.length <= 32 && [...digits].every((digit) => parseInt(digit, 36) < base);
  const value = isNumber ? parseInt(sign + digits, base) : NaN;
  return Number.isSafeInteger(value) ? value : NaN;
}

function updateHistory(cells, hasMoved) {
  if (hasMoved) moves++;
  const earlier = cellHistory;
  cellHistory = new Map();
  for (const cell of cells) {
    const known = earlier.get(targetOf(cell));
    const isWritten = (known && known.value !== cell.value) || (cell.address !== null && cell.address === run.written);
    cellHistory.set(targetOf(cell), { value: cell.value, move: isWritten ? moves : known?.move });
  }
}

function newRow() {
  const row = document.createElement("label");
  row.innerHTML = '<span class="address"></span><span class="name"></span><input autocomplete="off" spellcheck="false">';
  return row;
}

function drawCells(container, cells) {
  while (container.children.length > cells.length) container.lastChild.remove();
  while (container.children.length < cells.length) container.append(newRow());
  // Tab stops once in a list of cells, and the arrow keys move within the list.
  const isList = container.classList.contains("cells");
  cells.forEach((cell, index) => {
    const row = container.children[index];
    const [address, name, input] = row.children;
    const age = moves - cellHistory.get(targetOf(cell)).move;
    const isMarked = age < MARKED_MOVES && cell.name !== "PC";
    row.className = `cell ${isMarked ? (age === 0 ? "written" : "written-earlier") : ""}`;
    const isFocused = input === document.activeElement;
    // A cell that is being edited keeps its place and its text, even if the program runs on.
    if (isFocused && input.value !== input.defaultValue) return;
    setText(address, cell.address === null ? "" : String(cell.address));
    setText(name, cell.name);
    input.dataset.target = targetOf(cell);
    input.ariaLabel = cell.name || targetOf(cell);
    input.tabIndex = !isList || index === 0 ? 0 : -1;
    const text = formatted(cell.value);
    if (input.value === text) return;
    input.value = input.defaultValue = text;
    if (isFocused) input.select();
  });
}

function commitEdit(input) {
  const text = input.value;
  const value = parsed(text, radix());
  input.value = input.defaultValue;
  if (Number.isNaN(value)) setText(element("refusal"), `“${text}” is not a ${element("format").selectedOptions[0].text} number.`);
  else act({ set: { name: input.dataset.target, value } });
}

function moveAmongCells(event) {
  const input = event.target;
  const row = input.parentElement;
  if (event.key === "Escape") input.value = input.defaultValue;
  if (event.key === "Enter") {
    commitEdit(input);
    input.select();
  }
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.lastChild.focus();
}

for (const container of document.querySelectorAll(".cells, #registers")) {
  container.addEventListener("keydown", moveAmongCells);
  container.addEventListener("focusin", ({ target }) => target.select());
  container.addEventListener("focusout", ({ target }) => target.value !== target.defaultValue && commitEdit(target));
}

element("format").onchange = () => request({});
element("address").oninput = ({ target }) => {
  const text = target.value.trim();
  const address = { SCREEN: 16384, KBD: 24576 }[text.toUpperCase()] ?? parsed(text, 10);
  firstAddress = address >= 0 && address < 32768 ? address : null;
  element("memory").scrollTop = 0;
  request({});
};

// ---- The listing ----

const ROW_HEIGHT = 20;
/** Up to this speed, the listing follows a running program. */
const FOLLOWED_SPEED = 200;
/** The line that the arrow keys have reached. */
let cursor = 1;

const shownFile = () => element("file").selectedIndex;

/** Only the rows that are in view exist, because a generated program has tens of thousands. */
function drawListing() {
  const lines = listing?.files[shownFile()]?.lines;
  if (!lines || !run) return;
  const view = element("listing");
  const container = element("lines");
  container.style.height = `${lines.length * ROW_HEIGHT}px`;
  const first = Math.floor(view.scrollTop / ROW_HEIGHT);
  const count = Math.max(0, Math.min(Math.ceil(view.clientHeight / ROW_HEIGHT) + 1, lines.length - first));
  while (container.children.length > count) container.lastChild.remove();
  while (container.children.length < count) container.append(Object.assign(document.createElement("div"), { role: "option" }));
  [...container.children].forEach((row, index) => {
    const number = first + index + 1;
    const isHere = (place) => place?.[0] === shownFile() && place[1] === number;
    const text = lines[number - 1].slice(0, 400);
    if (row.textContent !== text) {
      const at = text.includes("//") ? text.indexOf("//") : text.length;
      row.replaceChildren(text.slice(0, at), Object.assign(document.createElement("i"), { textContent: text.slice(at) }));
    }
    row.id = `line-${number}`;
    row.dataset.line = number;
    row.style.top = `${(number - 1) * ROW_HEIGHT}px`;
    row.classList.toggle("current", isHere(run.place));
    row.ariaChecked = run.breakpoints.some(isHere);
    row.ariaSelected = number === cursor;
  });
  view.setAttribute("aria-activedescendant", `line-${cursor}`);
}

function reveal([file, line]) {
  const view = element("listing");
  element("file").selectedIndex = file;
  element("lines").style.height = `${listing.files[file].lines.length * ROW_HEIGHT}px`;
  cursor = line;
  const top = (line - 1) * ROW_HEIGHT;
  const isInView = top >= view.scrollTop && top + ROW_HEIGHT <= view.scrollTop + view.clientHeight;
  if (!isInView) view.scrollTop = top - view.clientHeight / 2;
  drawListing();
}

const toggleBreakpoint = () => act({ breakpoint: { file: shownFile(), line: cursor } });

element("listing").onscroll = drawListing;
new ResizeObserver(drawListing).observe(element("listing"));
element("file").onchange = () => reveal([shownFile(), 1]);
element("lines").onclick = ({ target }) => {
  const row = target.closest("[data-line]");
  if (!row || !getSelection().isCollapsed) return;
  cursor = Number(row.dataset.line);
  toggleBreakpoint();
};
element("listing").onkeydown = (event) => {
  if (!listing) return;
  const distance = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity }[event.key];
  if (distance) reveal([shownFile(), Math.max(1, Math.min(cursor + distance, listing.files[shownFile()].lines.length))]);
  else if (event.key === "Enter" || event.key === " ") toggleBreakpoint();
  else return;
  event.preventDefault();
};

function drawCalls(calls) {
  const container = element("calls");
  while (container.children.length > calls.length) container.lastChild.remove();
  while (container.children.length < calls.length) container.append(document.createElement("button"));
  calls.forEach((call, index) => {
    setText(container.children[index], call.function);
    container.children[index].onclick = () => call.place && reveal(call.place);
  });
}

// ---- Frames ----

const STATES = { running: "Running", paused: "Paused", atBreakpoint: "At a breakpoint", ended: "Ended" };

function takeListing(next) {
  listing = next;
  cellHistory = new Map();
  document.title = `${listing.title} – hackbuild play`;
  element("file").replaceChildren(...listing.files.map((file) => new Option(file.name)));
}

function drawReport() {
  const verdict = listing.verdict ? `${listing.verdict} ${listing.title}\n` : "";
  const report = listing.verdict && run.isEdited ? "" : verdict + listing.report;
  setText(element("report"), report);
  element("report").classList.toggle("is-failure", ![null, "pass"].includes(listing.verdict));
  setText(element("failure"), report.includes(run.failure) ? "" : run.failure);
}

function advice() {
  if (listing.verdict && run.isEdited) return "You have changed this run, so it has no verdict. Reset goes back to the test's own run.";
  if (run.state !== "ended" || run.failure || listing.verdict) return "";
  const ending = run.place || run.vm ? "The program has ended." : "The program has run past its last instruction.";
  return `${ending} To try other inputs, type them into the memory, and choose Run again.`;
}

function draw(frame) {
  version = frame.version;
  element("building").hidden = !frame.isBuilding;
  setText(element("error"), frame.error);
  if (frame.refusal) setText(element("refusal"), frame.refusal);
  const earlier = run;
  run = frame.run;
  setText(element("state"), run ? (run.failure ? "Failed" : STATES[run.state]) : "No program");
  if (!run) return;
  if (run.listing) takeListing(run.listing);

  document.body.classList.toggle("is-vm", run.vm !== null);
  element("state").classList.toggle("bad", run.failure !== null);
  setText(element("count"), `step ${run.step.toLocaleString("en")}`);
  setText(element("run"), { running: "Pause", ended: "Run again" }[run.state] ?? "Run");
  drawReport();
  setText(element("advice"), advice());
  if (earlier?.speed !== run.speed) {
    if (!element("speed").matches(":active, :focus")) element("speed").value = Math.log10(run.speed);
    setText(element("rate"), `${Number(run.speed.toPrecision(2)).toLocaleString("en")} steps a second`);
  }
  drawScreen(run.screen);

  const hasMoved = earlier?.step !== run.step;
  const { stack, segments, calls } = run.vm ?? { stack: [], segments: [], calls: [] };
  updateHistory([...run.registers, ...run.memory, ...stack, ...segments], hasMoved);
  document.body.style.setProperty("--digits", `${formatted(-(2 ** (listing.wordBits - 1))).length}ch`);
  for (const [id, cells] of Object.entries({ registers: run.registers, memory: run.memory, stack, segments })) drawCells(element(id), cells);
  drawCalls(calls);

  const hasChanged = hasMoved || run.listing || earlier.state !== run.state || String(earlier.place) !== String(run.place);
  if (run.place && hasChanged && (run.state !== "running" || run.speed <= FOLLOWED_SPEED)) reveal(run.place);
  else drawListing();
}

function showDisconnected() {
  run = version = null;
  element("building").hidden = true;
  setText(element("state"), "Disconnected");
  setText(element("error"), "hackbuild play has ended. This page goes on if you start it again with the same --port.");
}

// Requests are chained, so that the server receives them one at a time and in order.
let queue = Promise.resolve();
function request(fields) {
  queue = queue.then(async () => {
    const body = JSON.stringify({ ...fields, memory: firstAddress, listing: listing?.id });
    const frame = await fetch("/frame", { method: "POST", body }).then((response) => response.json()).catch(() => null);
    if (frame) draw(frame); else showDisconnected();
    keepRunning();
  });
  return queue;
}

function act(action) {
  setText(element("refusal"), "");
  request({ action });
}

const isRunning = () => run?.state === "running";
let isLooping = false;
async function keepRunning() {
  if (isLooping) return;
  isLooping = true;
  while (isRunning() || keyChanges.length > 0) {
    await new Promise(requestAnimationFrame);
    await request({ key: keyChanges.shift() });
  }
  isLooping = false;
}

element("run").onclick = () => act(isRunning() ? "pause" : "run");
element("speed").oninput = ({ target }) => act({ speed: Math.round(10 ** target.value) });
for (const button of document.querySelectorAll("[data-action]")) button.onclick = () => act(button.dataset.action);

// ---- The keyboard ----

/** The keys that the course numbers from 128, in the order of their codes. */
const NAMED_KEYS = ["Enter", "Backspace", "ArrowLeft", "ArrowUp", "ArrowRight", "ArrowDown", "Home", "End", "PageUp", "PageDown",
  "Insert", "Delete", "Escape", ...Array.from({ length: 12 }, (_, index) => `F${index + 1}`)];
const heldKeys = new Map();
/** The changes that have not been sent yet. Each gets a frame of its own, so that the program sees even a short tap. */
const keyChanges = [];
const MOST_KEY_CHANGES = 8;

function keyChanged() {
  keyChanges.splice(MOST_KEY_CHANGES, Infinity, [...heldKeys.values()].at(-1) ?? 0);
  keepRunning();
}

function releaseKeys() {
  if (heldKeys.size === 0) return;
  heldKeys.clear();
  keyChanged();
}

/** Returns which keys the focused control needs for itself. */
function keysOfControl() {
  const control = document.activeElement;
  if (control.matches("button, [type=checkbox]")) return "activation";
  return control.matches("input, select, #listing, #messages") ? "all" : "none";
}

function describeKeys() {
  setText(element("keys"), {
    none: "Keys go to the program. Tab leads to the controls.",
    activation: "Keys go to the program, apart from Space and Enter.",
    all: "Keys go to this control. Esc gives them to the program.",
  }[keysOfControl()]);
}

onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey) return;
  if (event.altKey) {
    const button = document.querySelector(`[data-key="${CSS.escape(event.code)}"]`);
    if (button) event.preventDefault();
    return button?.click();
  }
  const needed = keysOfControl();
  if (needed === "all" || (needed === "activation" && [" ", "Enter"].includes(event.key))) {
    if (event.key === "Escape") element("screen").focus();
    return;
  }
  const isCharacter = event.key.length === 1 && event.key >= " " && event.key <= "~";
  if (!isCharacter && !NAMED_KEYS.includes(event.key)) return;
  event.preventDefault();
  if (event.repeat) return;
  heldKeys.set(event.code, isCharacter ? event.key.toUpperCase().charCodeAt(0) : NAMED_KEYS.indexOf(event.key) + 128);
  keyChanged();
};
onkeyup = (event) => {
  if (heldKeys.delete(event.code)) keyChanged();
};
onblur = releaseKeys;
onpagehide = () => heldKeys.size > 0 && navigator.sendBeacon("/frame", JSON.stringify({ key: 0 }));
document.addEventListener("focusin", describeKeys);
document.addEventListener("focusout", () => queueMicrotask(describeKeys));
// A control that was used with the mouse gives up the focus, so that every key reaches the program again.
document.addEventListener("click", ({ target, detail }) => {
  const isDone = target.closest("button, #listing, [type=range], [type=checkbox]") && getSelection().isCollapsed;
  if (detail > 0 && isDone) element("screen").focus({ preventScroll: true });
});
describeKeys();

// The page waits for changes that it did not ask for, such as a save or a click on another page.
const RETRY_MILLISECONDS = 500;
for (;;) {
  await request({});
  const response = version === null ? null : await fetch("/change", { method: "POST", body: String(version) }).catch(() => null);
  if (!response) await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
}

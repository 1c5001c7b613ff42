// The runner, part 3: looking at a run, step by step. It reads the machine, and changes nothing in it.
//
// The second cell of the input is the position of a *look*, or zero. `crates/formats/src/runner_input/instrumentation.rs` has its layout.

function runner_look(field : cell) -> cell = runner_cell(runner_cell(runner_one) + field)
function runner_note(field : cell, value : cell) -> unit = runner_put(runner_cell(runner_one) + field, value)
function runner_is_looking() -> bool = runner_cell(runner_one) != runner_zero
function runner_is_live() -> bool = runner_is_looking() & runner_look(runner_look_mailbox) != runner_zero

// These two are in part 8.
val runner_live_ticks : (cell, bool) -> unit
val runner_live_end : unit -> unit

// A history is a few entries of two cells, the newest first: a step, and what it stored where.
function runner_remember(history : cell, step : cell, pc : program_counter, at : bits(15)) -> unit = {
  var field = history + runner_history_cells;
  while field != history + 0x0000000000000002 do {
    field = sub_bits(field, runner_one);
    runner_note(field, runner_look(sub_bits(field, 0x0000000000000002)))
  };
  runner_note(history, step);
  runner_note(history + runner_one, 0b0 @ pc @ 0b0 @ at @ runner_signed(runner_ram(at))[31 .. 0])
}

// A watch is a cell's address, the value expected there, its present value, and two histories: of the writes to it, and
// of the writes of the expected value to other cells.
function runner_watch_step(watch : cell, step : cell, pc : program_counter, stores : bool, at : bits(15)) -> unit = {
  let watched = runner_look(watch)[14 .. 0];
  let value = runner_signed(runner_ram(watched));
  // A change counts whatever made it, since a model may store in ways of its own.
  if value != runner_look(watch + 0x0000000000000002) | (stores & at == watched) then {
    runner_note(watch + 0x0000000000000002, value);
    runner_remember(watch + 0x0000000000000003, step, pc, watched)
  }
  else if stores & runner_signed(runner_ram(at)) == runner_look(watch + runner_one) then
    runner_remember(watch + 0x0000000000000003 + runner_history_cells, step, pc, at)
}

// For when something other than the program has set the cell `at`, or `all` of them.
function runner_forget_writes(all : bool, at : bits(15)) -> unit = if runner_is_looking() then {
  var watch = runner_look_watches;
  while watch != runner_look(runner_look_row) do {
    let watched = runner_look(watch)[14 .. 0];
    if all | watched == at then {
      runner_note(watch + 0x0000000000000002, runner_signed(runner_ram(watched)));
      var field = 0x0000000000000003;
      while field != runner_watch_cells do {
        runner_note(watch + field, runner_zero);
        field = field + runner_one
      }
    };
    watch = watch + runner_watch_cells
  }
}

function runner_is_in_image(pc : program_counter) -> bool = runner_int(runner_address(pc)) < runner_int(runner_cell(runner_image))

// Whether the jump from `origin` to PC went where no jump is likely to be meant to: by a computed address, to a word
// that has no label and follows no call.
function runner_is_stray(origin : program_counter) -> bool = {
  let one = 0b000000000000001;
  let is_computed = runner_is_compute(runner_rom(sub_bits(origin, one)));
  let has_label = runner_is_in_image(PC) & runner_image_cell(runner_address(PC))[32 .. 32] == 0b1;
  is_computed & not_bool(has_label) & not_bool(runner_always_jumps(runner_rom(sub_bits(PC, one))))
}

// Each word has two counts: how often the next word followed it, and how often another.
function runner_count(pc : program_counter, jumped : bool) -> unit = {
  let counts = runner_cell(runner_image + runner_one);
  if counts != runner_zero & runner_is_in_image(pc) then {
    let count = counts + runner_address(pc) + runner_address(pc) + (if jumped then runner_one else runner_zero);
    runner_put(count, runner_cell(count) + runner_one)
  }
}

// Takes note of step number `step`, which ran the word at `origin` with `old_a` in A.
function runner_observe(step : cell, origin : program_counter, old_a : word) -> unit = {
  let jumped = PC != runner_after(origin);
  runner_count(origin, jumped);
  if jumped & runner_look(runner_look_stray_step) == runner_zero & runner_is_stray(origin) then {
    runner_note(runner_look_stray_step, step);
    runner_note(runner_look_stray_jump, driver_jumps_0)
  };

  let stores = runner_writes_m(runner_rom(origin));
  var watch = runner_look_watches;
  while watch != runner_look(runner_look_row) do {
    runner_watch_step(watch, step, origin, stores, old_a[14 .. 0]);
    watch = watch + runner_watch_cells
  };

  if runner_int(step) > runner_int(runner_look(runner_look_traced_after)) then {
    runner_emit(step);
    runner_emit(runner_address(origin));
    runner_emit(runner_signed(A));
    runner_emit(runner_signed(D));
    runner_emit(runner_signed(runner_ram(A[14 .. 0])))
  }
}

// After the traced steps come the look with its notes, PC, and the start of RAM.
function runner_end_look() -> unit = {
  var field = runner_zero;
  while field != runner_look(runner_look_size) do {
    runner_emit(runner_look(field));
    field = field + runner_one
  };
  runner_emit(runner_address(PC));
  var at = runner_zero;
  while at != runner_look(runner_look_ram_words) do {
    runner_emit(runner_signed(runner_ram(at[14 .. 0])));
    at = at + runner_one
  }
}

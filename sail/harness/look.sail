// A part of the runner: looking at a run, step by step. It reads the machine, and changes nothing in it.
//
// The second cell of the input is the position of a *look*, or zero. `crates/formats/src/runner_input/instrumentation.rs` has its layout.

function runner_look(field : cell) -> cell = runner_cell(runner_cell(runner_one) + field)
function runner_note(field : cell, value : cell) -> unit = runner_put(runner_cell(runner_one) + field, value)
function runner_is_looking() -> bool = runner_cell(runner_one) != runner_zero
function runner_is_live() -> bool = runner_is_looking() & runner_look(runner_look_mailbox) != runner_zero

// These two are in `live.sail`.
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

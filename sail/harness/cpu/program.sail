// A part of the runner: a program, run and judged as its driver would.

// Text is its length, then a cell for each character.
val runner_text = impure { c: "runner_text" } : cell -> string

function runner_next_text() -> string = {
  let text = runner_text(runner_position);
  let size = runner_next();
  runner_position = runner_position + size;
  text
}

// The variable of an assertion is the first of a number of cells. It is checked up to the first that fails.
function runner_check() -> unit = {
  var at : bits(15) = runner_cell(runner_position + runner_one)[14 .. 0];
  var found = runner_read_variable();
  let more = runner_next_address();
  let last = at + more;
  let mask = runner_next();
  let op = runner_next();
  let expected = runner_next();
  while at != last & runner_compare(found & mask, op, expected) do {
    at = runner_after(at);
    found = runner_signed(runner_ram(at))
  };
  if more != 0b000000000000000 then prerr_bits("at ", at);
  driver_check(runner_compare(found & mask, op, expected), runner_word(found), runner_next_text())
}

// Reads an image's position, its halts and its step limit.
function runner_start_program() -> unit = {
  runner_load(runner_next());
  var halts = runner_next();
  while halts != runner_zero do {
    runner_set_slot(runner_next_address(), Runner_Halt);
    halts = sub_bits(halts, runner_one)
  };
  runner_max_steps = runner_next()
}

// Sets a count of variables, which follow it, to the values from the position `first` on. Returns the one after those.
function runner_set_inputs(first : cell) -> cell = {
  let beyond = first + runner_next();
  var value = first;
  while value != beyond do {
    runner_set_variable(runner_cell(value));
    value = value + runner_one
  };
  beyond
}

function runner_run_looking() -> unit = {
  let max_steps = runner_max_steps;
  runner_forget_writes(true, PC);
  runner_max_steps = runner_min(max_steps, runner_look(runner_look_observed_after));
  driver_run();
  while not_bool(driver_illegal) & runner_is_code(PC) & driver_steps != max_steps do {
    let origin = PC;
    let old_a = A;
    runner_max_steps = driver_steps + runner_one;
    driver_run();
    if not_bool(driver_illegal) then runner_observe(driver_steps, origin, old_a)
  };
  // The run stops before the two words of its end loop, and has reached them all the same.
  if not_bool(runner_is_code(PC) | runner_is_empty(PC)) then {
    runner_count(PC, false);
    runner_count(runner_after(PC), true)
  }
}

function runner_end_trace() -> unit = {
  if runner_is_looking() then {
    runner_end_look();
    // It does not run on, as a script's program may.
    runner_emit(runner_zero)
  };
  runner_flush()
}

function runner_program() -> unit = {
  let inputs = runner_next();
  runner_start_program();
  let _ = runner_set_inputs(inputs);
  if runner_is_live() then {
    runner_live_ticks(runner_look(runner_look_last_step), false);
    runner_live_end()
  };
  if runner_is_looking() then runner_run_looking() else driver_run();
  runner_end_trace();

  let inside = not_bool(runner_is_empty(PC));
  let halted = inside & not_bool(runner_is_code(PC));
  let success = runner_next_text();
  if driver_completed(halted, inside, runner_next_text()) then {
    var assertions = runner_next();
    while assertions != runner_zero do {
      runner_check();
      assertions = sub_bits(assertions, runner_one)
    }
  };
  driver_end_record(success)
}

// The runner, part 2: a program, run and judged as its driver would.

// A variable is two cells, its kind and its address. The value comes back sign-extended.
function runner_read_variable() -> cell = {
  let kind = runner_variable_of(runner_next());
  let at = runner_next_address();
  match kind {
    runner_variable_A        => runner_signed(A),
    runner_variable_D        => runner_signed(D),
    runner_variable_Pc       => runner_address(PC),
    runner_variable_Ram      => runner_signed(runner_ram(at)),
    runner_variable_Rom      => runner_signed(runner_rom(at)),
    runner_variable_Time     => driver_steps,
    runner_variable_Constant => runner_next(),
  }
}

function runner_compare(x : cell, op : cell, y : cell) -> bool =
  match runner_op_of(op) {
    runner_op_Eq => x == y,
    runner_op_Ne => x != y,
    runner_op_Lt => runner_int(x) < runner_int(y),
    runner_op_Le => runner_int(x) <= runner_int(y),
    runner_op_Gt => runner_int(x) > runner_int(y),
    runner_op_Ge => runner_int(x) >= runner_int(y),
  }

// Text is its length, then a cell for each character.
val runner_text = impure { c: "runner_text" } : cell -> string

function runner_next_text() -> string = {
  let text = runner_text(runner_position);
  let size = runner_next();
  runner_position = runner_position + size;
  text
}

function runner_check() -> unit = {
  let found = runner_read_variable();
  let mask = runner_next();
  let op = runner_next();
  let expected = runner_next();
  driver_check(runner_compare(found & mask, op, expected), runner_word(found), runner_next_text())
}

function runner_trace_step(pc : program_counter) -> unit = {
  runner_emit(runner_address(pc));
  runner_emit(runner_signed(A));
  runner_emit(runner_signed(D));
  runner_emit(runner_signed(runner_ram(A[14 .. 0])))
}

function runner_program() -> unit = {
  runner_load(runner_next());
  var halts = runner_next();
  while halts != runner_zero do {
    let at = runner_next_address();
    runner_store(at, runner_rom(at), Runner_Halt);
    halts = sub_bits(halts, runner_one)
  };

  // Steps from `traced_from` on run one at a time, and leave their registers in the trace.
  let max_steps = runner_next();
  let traced_from = runner_next();
  runner_max_steps = traced_from;
  driver_run();
  while not_bool(driver_illegal) & runner_is_code(PC) & driver_steps != max_steps do {
    let pc = PC;
    runner_max_steps = driver_steps + runner_one;
    driver_run();
    if not_bool(driver_illegal) then runner_trace_step(pc)
  };

  // Then comes a stretch of the final RAM.
  var at = runner_next();
  let beyond = runner_next();
  while at != beyond do {
    runner_emit(runner_signed(runner_ram(at[14 .. 0])));
    at = at + runner_one
  };
  runner_flush();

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

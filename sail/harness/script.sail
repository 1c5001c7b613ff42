// The runner, part 4: a course test script. Here `driver_steps` is the script's `time`.

// The first fault ends the script. It is the line that the record gives as its reason for stopping.
register runner_fault : string = "stop done"
register runner_going : bool = true

function runner_stop(fault : string) -> unit = {
  runner_fault = fault;
  runner_going = false
}

function runner_tick() -> unit = {
  let origin = PC;
  driver_step();
  if PC != runner_after(origin) then runner_note_jump()
}

function runner_ticks(wanted : cell) -> unit = {
  var steps = driver_steps;
  let last = steps + wanted;
  try {
    while steps != last & runner_going do {
      if runner_is_empty(PC) then {
        // Past the end of the program, only PC moves.
        if PC == 0b111111111111111 then runner_stop("stop outside") else PC = runner_after(PC)
      }
      else if runner_off_the_map() then runner_stop("stop address")
      else runner_tick();
      steps = steps + runner_one
    }
  } catch {
    HackIllegalInstruction(thrown) => {
      driver_illegal_word = thrown;
      runner_stop("stop illegal")
    }
  };
  driver_steps = steps
}

function runner_reset_ram() -> unit = {
  var at = runner_zero;
  while at != runner_memory_words do {
    runner_set_ram(at[14 .. 0], runner_word(runner_zero));
    at = at + runner_one
  };
  runner_forget_laps()
}

// How far the script has come. This outlasts a `load`.
struct runner_progress = {
  // Cells that the trace may still take.
  room : cell,
  // Steps that `while` loops may still take.
  budget : cell,
  in_while : bool,
  // Where in the input the current output list is: a count, then variables.
  output_list : cell,
  // The statement at fault is the last cell of the trace.
  statement : cell,
  // Whether a statement has run.
  started : bool,
}

register runner_so_far : runner_progress = struct {
  room = runner_zero,
  budget = runner_zero,
  in_while = false,
  output_list = runner_zero,
  statement = runner_zero,
  started = false,
}

// Gives every register its first value again, the model's and the runner's alike.
val runner_initialise = impure { c: "runner_initialise" } : unit -> unit

// The model may have state that the runner does not know of, so it starts afresh. RAM stays, but for the screen.
function runner_restart() -> unit = {
  let resume = runner_position;
  let so_far = runner_so_far;
  let old_ram = RAM;
  runner_initialise();
  runner_position = resume;
  runner_so_far = so_far;

  var at = runner_zero;
  while at != runner_memory_words do {
    runner_set_ram(at[14 .. 0], old_ram[runner_index(at[14 .. 0])]);
    at = at + runner_one;
    if at == runner_screen then at = runner_keyboard
  }
}

function runner_replace_program(image : cell) -> unit = {
  if runner_so_far.started then runner_restart();
  runner_load(image);
  A = runner_word(runner_zero);
  D = runner_word(runner_zero);
  PC = 0b000000000000000
}

function runner_set_variable() -> unit = {
  let kind = runner_variable_of(runner_next());
  let at = runner_next_address();
  let value = runner_next();
  match kind {
    runner_variable_A   => A = runner_word(value),
    runner_variable_D   => D = runner_word(value),
    runner_variable_Pc  => PC = value[14 .. 0],
    runner_variable_Ram => runner_set_ram(at, runner_word(value)),
    runner_variable_Rom => runner_store(at, runner_word(value), Runner_Code),
    _ => assert(false, "a script cannot set this"),
  };
  runner_forget_laps()
}

function runner_report(value : cell) -> unit = {
  runner_emit(value);
  runner_so_far.room = sub_bits(runner_so_far.room, runner_one)
}

// Takes up to `wanted` steps from the budget, and returns how many it got.
function runner_spend(wanted : cell) -> cell = {
  let got = if runner_int(wanted) < runner_int(runner_so_far.budget) then wanted else runner_so_far.budget;
  runner_so_far.budget = sub_bits(runner_so_far.budget, got);
  got
}

function runner_output() -> unit = {
  let resume = runner_position;
  runner_position = runner_so_far.output_list;
  var items = if runner_so_far.output_list == runner_zero then runner_zero else runner_next();
  while items != runner_zero do {
    runner_report(runner_read_variable());
    items = sub_bits(items, runner_one)
  };
  runner_position = resume;
  runner_report(runner_flag(runner_at_rest()));
  runner_report(runner_address(PC))
}

val runner_block : cell -> unit

function runner_while(statement : cell, after : cell) -> unit = {
  let condition = runner_position;
  let outermost = not_bool(runner_so_far.in_while);
  runner_so_far.in_while = true;
  var holds : bool = true;
  while holds & runner_going do {
    runner_position = condition;
    let x = runner_read_variable();
    let op = runner_next();
    holds = runner_compare(x, op, runner_read_variable());
    if holds then {
      let before = runner_so_far.budget;
      if before == runner_zero then runner_stop("stop limit") else runner_block(after);
      // A round without a tick counts as one step.
      if runner_so_far.budget == before then { let _ = runner_spend(runner_one); () }
    }
  };
  if eq_string(runner_fault, "stop limit") then runner_so_far.statement = statement;
  if outermost then runner_so_far.in_while = false
}

// A statement is its kind, its number, the position after it, then its operands.
function runner_block(beyond) =
  while runner_position != beyond & runner_going do {
    let kind = runner_command_of(runner_next());
    let statement = runner_next();
    let after = runner_next();
    runner_so_far.statement = statement;
    match kind {
      runner_command_Load => {
        runner_report(statement);
        runner_replace_program(runner_next())
      },
      runner_command_NameFile => runner_report(statement),
      runner_command_OutputList => {
        runner_report(statement);
        runner_so_far.output_list = runner_position
      },
      runner_command_Output => {
        runner_report(statement);
        runner_output()
      },
      runner_command_Set => runner_set_variable(),
      runner_command_ResetRam => runner_reset_ram(),
      runner_command_Ticks => {
        let wanted = runner_next();
        let got = if runner_so_far.in_while then runner_spend(wanted) else wanted;
        runner_ticks(got);
        if runner_going & got != wanted then runner_stop("stop limit")
      },
      runner_command_Repeat => {
        var rounds = runner_next();
        let body = runner_position;
        while rounds != runner_zero & runner_going do {
          runner_position = body;
          runner_block(after);
          rounds = sub_bits(rounds, runner_one)
        }
      },
      runner_command_While => runner_while(statement, after),
    };
    runner_so_far.started = true;
    if runner_going & runner_int(runner_so_far.room) < 0 then runner_stop("stop flood");
    runner_position = after
  }

function runner_script() -> unit = {
  runner_so_far.budget = runner_next();
  runner_so_far.room = runner_next();
  runner_block(runner_next());
  runner_emit(runner_so_far.statement);
  runner_flush();
  driver_passed = runner_going;
  driver_begin_record(runner_fault);
  driver_end_record("RUN COMPLETE")
}

function main() -> unit =
  match runner_job_of(runner_next()) {
    runner_job_Program => runner_program(),
    runner_job_Script  => runner_script(),
  }

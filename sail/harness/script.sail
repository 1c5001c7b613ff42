// A part of the runner: a course test script. Here `driver_steps` is the script's `time`.

// The first fault ends the script. It is the line that the record gives as its reason for stopping.
register runner_fault : string = "stop done"
register runner_going : bool = true

function runner_stop(fault : string) -> unit = {
  runner_fault = fault;
  runner_going = false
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
  // The ticks before the last `load`.
  earlier_steps : cell,
  // Whether a jump has been reported that set A to another address.
  has_split : bool,
}

register runner_so_far : runner_progress = struct {
  room = runner_zero,
  budget = runner_zero,
  in_while = false,
  output_list = runner_zero,
  statement = runner_zero,
  started = false,
  earlier_steps = runner_zero,
  has_split = false,
}

function runner_steps() -> cell = runner_so_far.earlier_steps + driver_steps

// A run that is being looked at has a trace of another kind.
function runner_report(value : cell) -> unit = if not_bool(runner_is_looking()) then runner_emit(value)

function runner_report_counted(value : cell) -> unit = {
  runner_report(value);
  runner_so_far.room = sub_bits(runner_so_far.room, runner_one)
}

// The script ends with the last step that is looked at.
function runner_ticks_looking(wanted : cell) -> unit = {
  let last_seen = runner_look(runner_look_last_step);
  let last = runner_steps() + runner_min(wanted, sub_bits(last_seen, runner_steps()));
  let unseen = sub_bits(runner_min(last, runner_look(runner_look_observed_after)), runner_steps());
  if runner_int(unseen) > 0 then runner_ticks(unseen);
  while runner_steps() != last & runner_going do runner_observed_tick();
  if runner_steps() == last_seen then runner_going = false
}

// Gives the program more ticks than the script did. At ever longer intervals it emits how many, and a row's variables.
// Last comes the number of those rows.
function runner_run_on() -> unit = {
  var more = runner_zero;
  var rows = runner_zero;
  runner_going = eq_string(runner_fault, "stop done");
  while runner_going & runner_int(more) < runner_int(runner_look(runner_look_more_ticks)) do {
    let interval = (0x0 @ more[63 .. 4]) + runner_one;
    runner_ticks(interval);
    more = more + interval;
    runner_emit(more);
    runner_position = runner_cell(runner_one) + runner_look(runner_look_row);
    runner_emit_variables();
    rows = rows + runner_one
  };
  runner_emit(rows)
}

function runner_reset_ram() -> unit = {
  var at = runner_zero;
  while at != runner_memory_words do {
    runner_set_ram(at[14 .. 0], runner_word(runner_zero));
    at = at + runner_one
  };
  runner_forget_writes(true, PC)
}

// The model may have state that the runner does not know of, so it starts afresh. RAM stays, but for the screen.
function runner_restart() -> unit = {
  let resume = runner_position;
  runner_so_far.earlier_steps = runner_steps();
  let so_far = runner_so_far;
  let old_ram = RAM;
  runner_initialise();
  runner_clear_slots();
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
  runner_boot();
  runner_forget_writes(true, PC)
}

// The operands are a value and a variable.
function runner_set() -> unit = {
  let value = runner_next();
  let kind = runner_variable_of(runner_cell(runner_position));
  let at = runner_cell(runner_position + runner_one)[14 .. 0];
  runner_set_variable(value);
  match kind { runner_variable_Ram => runner_forget_writes(false, at), _ => () }
}

// Takes up to `wanted` steps from the budget, and returns how many it got.
function runner_spend(wanted : cell) -> cell = {
  let got = runner_min(wanted, runner_so_far.budget);
  runner_so_far.budget = sub_bits(runner_so_far.budget, got);
  got
}

function runner_output() -> unit = {
  let resume = runner_position;
  runner_position = runner_so_far.output_list;
  var items = if runner_so_far.output_list == runner_zero then runner_zero else runner_next();
  while items != runner_zero do {
    runner_report_counted(runner_read_variable());
    items = sub_bits(items, runner_one)
  };
  runner_position = resume;
  runner_report_counted(runner_steps());
  runner_report_counted(driver_jumps_0[31 .. 0] @ sail_zero_extend(PC, 32))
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
        runner_report_counted(statement);
        runner_replace_program(runner_next())
      },
      runner_command_NameFile => runner_report_counted(statement),
      runner_command_OutputList => {
        runner_report_counted(statement);
        runner_so_far.output_list = runner_position
      },
      runner_command_Output => {
        runner_report_counted(statement);
        runner_output()
      },
      runner_command_Set => runner_set(),
      runner_command_ResetRam => runner_reset_ram(),
      runner_command_Ticks => {
        let wanted = runner_next();
        let got = if runner_so_far.in_while then runner_spend(wanted) else wanted;
        if runner_is_live() then runner_live_ticks(got, true)
        else if runner_is_looking() then runner_ticks_looking(got)
        else runner_ticks(got);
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
  if runner_is_live() then runner_live_end();
  runner_report(runner_steps());
  runner_report(runner_so_far.statement);
  if runner_is_looking() then {
    runner_end_look();
    runner_run_on()
  };
  runner_flush();
  driver_passed = eq_string(runner_fault, "stop done") | eq_string(runner_fault, "stop halt");
  driver_begin_record(runner_fault);
  driver_end_record("RUN COMPLETE")
}

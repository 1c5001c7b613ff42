// The runner, part 3: a course test script. Here `driver_steps` is the script's `time`.

// The first fault ends the script. It is the line that the record gives as its reason for stopping.
register runner_fault : string = "stop done"
register runner_going : bool = true

function runner_stop(fault : string) -> unit = {
  runner_fault = fault;
  runner_going = false
}

function runner_uses_memory(decoded : instruction) -> bool =
  match decoded {
    CInstruction(a, _, dest, _) => a == 0b1 | dest[0 .. 0] == 0b1,
    _ => false,
  }

// The course's computer has nothing above the keyboard, at 24576.
function runner_off_the_map() -> bool =
  runner_int(sail_zero_extend(A, 64)) > 24576 & runner_uses_memory(decode_hack(fetch_hack(PC)))

function runner_ticks(count : cell) -> unit = {
  var steps = driver_steps;
  let last = steps + count;
  try {
    while steps != last & runner_going do {
      if runner_is_empty(PC) then {
        // Past the end of the program, only PC moves.
        if PC == 0b111111111111111 then runner_stop("stop outside") else PC = PC + 0b000000000000001
      }
      else if runner_off_the_map() then runner_stop("stop address")
      else driver_step();
      steps = steps + runner_one
    }
  } catch {
    HackIllegalInstruction(_) => runner_stop("stop illegal")
  };
  driver_steps = steps
}

// Steps unless that could change RAM or leave the program.
function runner_harmless_step() -> bool =
  if runner_is_empty(PC) then false
  else try {
    let harmless : bool = match decode_hack(fetch_hack(PC)) {
      AInstruction(_) => true,
      CInstruction(_, _, dest, _) => dest[0 .. 0] == 0b0,
      _ => false,
    };
    if harmless then hack_step();
    harmless
  } catch {
    HackIllegalInstruction(_) => false
  }

// Whether more ticks would change nothing: the program has run off its end, or it circles without writing.
// It looks ahead and puts the registers back.
function runner_at_rest() -> bool = {
  let (a, d, pc) = (A, D, PC);
  var harmless : bool = true;
  foreach (_step from 1 to 8) harmless = harmless & runner_harmless_step();
  let (later_a, later_d, later_pc) = (A, D, PC);
  var circled : bool = false;
  foreach (_step from 1 to 8) {
    harmless = harmless & runner_harmless_step();
    circled = circled | (harmless & A == later_a & D == later_d & PC == later_pc)
  };
  let ran_off = runner_is_empty(PC);
  A = a;
  D = d;
  PC = pc;
  circled | ran_off
}

function runner_clear_ram(first : cell, beyond : cell) -> unit = {
  var at = first;
  while at != beyond do {
    runner_set_ram(at[14 .. 0], runner_word(runner_zero));
    at = at + runner_one
  }
}

// Until a statement has run, there is nothing for `load` to wipe.
register runner_used : bool = false

function runner_replace_program(image : cell) -> unit = {
  if runner_used then {
    foreach (at from 0 to 32767) {
      ROM[at] = runner_word(runner_zero);
      runner_slots[at] = Runner_Empty
    };
    runner_clear_ram(0x0000000000004000, 0x0000000000006000)
  };
  runner_load(image);
  A = runner_word(runner_zero);
  D = runner_word(runner_zero);
  PC = 0b000000000000000;
  driver_steps = runner_zero;
  driver_jumps_0 = runner_zero;
  driver_jumps_1 = runner_zero;
  driver_jumps_2 = runner_zero;
  driver_jumps_3 = runner_zero
}

function runner_set_variable() -> unit = {
  let kind = runner_next();
  let at = runner_next_address();
  let value = runner_next();
  match kind[3 .. 0] {
    0x0 => A = runner_word(value),
    0x1 => D = runner_word(value),
    0x2 => PC = value[14 .. 0],
    0x3 => runner_set_ram(at, runner_word(value)),
    _   => runner_store(at, runner_word(value), Runner_Code),
  }
}

// Cells that the trace may still take, and steps that `while` loops may still take.
register runner_room : cell = 0x0000000000000000
register runner_budget : cell = 0x0000000000000000
register runner_in_while : bool = false

function runner_report(value : cell) -> unit = {
  runner_emit(value);
  runner_room = sub_bits(runner_room, runner_one)
}

// Takes up to `wanted` steps from the budget, and returns how many it got.
function runner_spend(wanted : cell) -> cell = {
  let got = if runner_int(wanted) < runner_int(runner_budget) then wanted else runner_budget;
  runner_budget = sub_bits(runner_budget, got);
  got
}

// Where on the tape the current output list is: a count, then variables.
register runner_list : cell = 0x0000000000000000

function runner_output() -> unit = {
  let resume = runner_position;
  runner_position = runner_list;
  var items = if runner_list == runner_zero then runner_zero else runner_next();
  while items != runner_zero do {
    runner_report(runner_read_variable());
    items = sub_bits(items, runner_one)
  };
  runner_position = resume;
  runner_report(runner_flag(runner_at_rest()));
  runner_report(runner_address(PC))
}

// The statement at fault is the last cell of the trace.
register runner_statement : cell = 0x0000000000000000

val runner_block : cell -> unit

function runner_while(statement : cell, after : cell) -> unit = {
  let condition = runner_position;
  let outermost = not_bool(runner_in_while);
  runner_in_while = true;
  var holds : bool = true;
  while holds & runner_going do {
    runner_position = condition;
    let x = runner_read_variable();
    let op = runner_next();
    holds = runner_compare(x, op, runner_read_variable());
    if holds then {
      let before = runner_budget;
      if before == runner_zero then runner_stop("stop limit") else runner_block(after);
      // A round without a tick counts as one step.
      if runner_budget == before then { let _ = runner_spend(runner_one); () }
    }
  };
  if eq_string(runner_fault, "stop limit") then runner_statement = statement;
  if outermost then runner_in_while = false
}

// A statement is its kind, its number, the position after it, then its operands.
function runner_block(beyond) =
  while runner_position != beyond & runner_going do {
    let kind = runner_next();
    let statement = runner_next();
    let after = runner_next();
    runner_statement = statement;
    match kind[3 .. 0] {
      0x0 => {
        runner_report(statement);
        runner_replace_program(runner_next())
      },
      0x1 => runner_report(statement),
      0x2 => {
        runner_report(statement);
        runner_list = runner_position
      },
      0x3 => {
        runner_report(statement);
        runner_output()
      },
      0x4 => runner_set_variable(),
      0x5 => runner_clear_ram(runner_zero, 0x0000000000008000),
      0x6 => {
        let wanted = runner_next();
        let got = if runner_in_while then runner_spend(wanted) else wanted;
        runner_ticks(got);
        if runner_going & got != wanted then runner_stop("stop limit")
      },
      0x7 => {
        var rounds = runner_next();
        let body = runner_position;
        while rounds != runner_zero & runner_going do {
          runner_position = body;
          runner_block(after);
          rounds = sub_bits(rounds, runner_one)
        }
      },
      _ => runner_while(statement, after),
    };
    runner_used = true;
    if runner_going & runner_int(runner_room) < 0 then runner_stop("stop flood");
    runner_position = after
  }

function runner_script() -> unit = {
  runner_budget = runner_next();
  runner_room = runner_next();
  runner_block(runner_next());
  runner_emit(runner_statement);
  runner_flush();
  driver_passed = runner_going;
  driver_begin_record(runner_fault);
  driver_end_record("RUN COMPLETE")
}

function main() -> unit = if runner_next() == runner_zero then runner_program() else runner_script()

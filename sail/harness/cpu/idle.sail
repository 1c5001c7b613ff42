// A part of the runner: running a case's program until it stops, or until it is in an *idle loop*.
//
// A loop is idle if no step in it changes the cell that A points at, and a whole round leaves every register of the
// model as it was, the memory and the model's own registers included. Such a loop can never be left.
//
// The step loop itself does not look for idle loops, so it keeps its speed. It pauses at ever longer intervals and at
// the step limit, and then a search takes one step at a time. When an idle loop is found, its addresses are
// marked and the input is run again. The step loop pauses at a marked address, so from then on each run is seen to
// enter the loop, and its steps are counted exactly.

// `crates/pipeline/src/cc/additions.rs` writes these two for each model. Each saved state must be compared exactly once.
val runner_save_state        = impure { c: "runner_save_state" } : unit -> unit
val runner_is_in_saved_state = impure { c: "runner_is_in_saved_state" } : unit -> bool

// The last visit to each ROM address: the number of steps before it, and A and D at that time.
val runner_note_visit    = impure { c: "runner_note_visit" } : (program_counter, cell, cell, cell) -> unit
val runner_forget_visits = impure { c: "runner_forget_visits" } : unit -> unit
val runner_was_visited   = impure { c: "runner_was_visited" } : program_counter -> bool
val runner_visit_step    = impure { c: "runner_visit_step" } : program_counter -> cell
val runner_visit_a       = impure { c: "runner_visit_a" } : program_counter -> cell
val runner_visit_d       = impure { c: "runner_visit_d" } : program_counter -> cell

// The step at which the first search starts. A search lasts one backward jump for each 256 steps before it.
let runner_first_search : cell = 0x0000000000010000
// The search past the limit lasts this many backward jumps: three rounds of a loop that counts through all of D.
let runner_past_limit_jumps : cell = 0x0000000000030004
// A bounded snapshot must not run past its limit, so its last search covers this many steps before the limit.
let runner_last_search_steps : cell = 0x0000000000000400

// The bit that marks a word of the image as part of an idle loop.
let runner_idle_bit : cell = 0x0000000200000000

// The number of steps in one round of the idle loop that this run has ended in, or zero.
register runner_idle_round : cell = 0x0000000000000000
// Whether that loop had not been marked, so that the run may have entered it earlier than it was seen to.
register runner_has_new_marks : bool = false

function runner_less(x : cell, y : cell) -> bool = runner_int(x) < runner_int(y)

function runner_is_marked_idle(pc : program_counter) -> bool =
  match runner_slot_at(pc) { Runner_Idle => true, _ => false }

function runner_can_step() -> bool = not_bool(driver_illegal) & (runner_is_code(PC) | runner_is_marked_idle(PC))

// Makes the step loop pause at the idle loops that earlier runs have found.
function runner_load_idle_marks() -> unit = {
  var at = runner_zero;
  while at != runner_cell(runner_image) do {
    if runner_image_cell(at)[33 .. 33] == 0b1 then runner_set_slot(at[14 .. 0], Runner_Idle);
    at = at + runner_one
  }
}

// Takes one step, at a marked address too. Returns whether the cell that A pointed at still has its value.
function runner_quiet_step() -> bool = {
  let origin = PC;
  let slot = runner_slot_at(origin);
  let at : bits(15) = A[14 .. 0];
  let old_value = runner_signed(RAM[runner_index(at)]);
  runner_set_slot(origin, Runner_Code);
  runner_max_steps = driver_steps + runner_one;
  driver_run();
  runner_set_slot(origin, slot);
  runner_signed(RAM[runner_index(at)]) == old_value
}

// Takes `round` steps, but none after the step `last`. Returns whether they were a round of an idle loop.
function runner_try_round(round : cell, last : cell) -> bool = {
  let goal = driver_steps + round;
  var is_quiet : bool = true;
  runner_save_state();
  while is_quiet & driver_steps != goal & driver_steps != last & runner_can_step() do is_quiet = runner_quiet_step();
  let is_unchanged = runner_is_in_saved_state();
  is_unchanged & is_quiet & driver_steps == goal
}

// Goes round an idle loop once more, and marks its addresses.
function runner_mark_round(round : cell) -> unit = {
  var left = round;
  while left != runner_zero do {
    let position = runner_image + 0x0000000000000002 + runner_address(PC);
    if runner_cell(position)[33 .. 33] == 0b0 then {
      runner_put(position, runner_cell(position) + runner_idle_bit);
      runner_has_new_marks = true
    };
    let _ = runner_quiet_step();
    left = sub_bits(left, runner_one)
  }
}

// PC has come back to an address with D and the stored cells as they were. If that is an idle loop, the run ends at the
// earlier visit. A is left out of the comparison, because an end loop usually starts by loading its own address.
function runner_try_loop(last : cell) -> unit = {
  let entered = runner_visit_step(PC);
  let a_on_entry = runner_word(runner_visit_a(PC));
  let round = sub_bits(driver_steps, entered);
  if runner_try_round(round, last) then {
    runner_mark_round(round);
    runner_idle_round = round;
    driver_steps = entered;
    A = a_on_entry
  }
}

// Takes single steps while PC is marked, for `jumps` backward jumps, and from the step `last_search` to the limit. Past
// the limit it goes on, since the program may have entered its loop with the last allowed step. A store that changes a
// cell shows that the program is still at work, and ends a search early.
function runner_search(jumps : cell, last_search : cell, limit : cell, last : cell) -> unit = {
  var jumps_left = jumps;
  var jumps_past_limit = runner_past_limit_jumps;
  // A trial copies the memory, so each trial that fails doubles the wait for the next.
  var next_trial = runner_zero;
  var wait = runner_one;
  var is_past_limit : bool = false;
  var going : bool = true;
  runner_forget_visits();
  while going & runner_idle_round == runner_zero & driver_steps != last & runner_can_step() do {
    let origin = PC;
    if not_bool(is_past_limit | runner_less(driver_steps, limit)) then {
      is_past_limit = true;
      next_trial = runner_zero;
      wait = runner_one
    };
    let may_try = not_bool(runner_less(driver_steps, next_trial));
    if may_try & runner_was_visited(origin) & runner_visit_d(origin) == runner_signed(D) then {
      runner_try_loop(last);
      runner_forget_visits();
      next_trial = driver_steps + wait;
      wait = wait + wait
    } else {
      runner_note_visit(origin, driver_steps, runner_signed(A), runner_signed(D));
      if not_bool(runner_quiet_step()) then {
        runner_forget_visits();
        jumps_left = runner_zero;
        if is_past_limit then jumps_past_limit = runner_zero
      } else if not_bool(runner_less(runner_address(origin), runner_address(PC))) then {
        if is_past_limit then jumps_past_limit = sub_bits(jumps_past_limit, runner_one)
        else if jumps_left != runner_zero then jumps_left = sub_bits(jumps_left, runner_one)
      }
    };
    going =
      if runner_less(driver_steps, last_search) then jumps_left != runner_zero | runner_is_marked_idle(PC)
      else jumps_past_limit != runner_zero
  }
}

// Runs the loaded program as a case does, and returns how it ended.
function runner_run_case(is_bounded : bool) -> cell = {
  let limit = runner_max_steps;
  let last : cell = if is_bounded then limit else 0xFFFFFFFFFFFFFFFF;
  let last_search : cell = if is_bounded then sub_bits(limit, runner_last_search_steps) else limit;
  var next_search = runner_first_search;
  var going : bool = true;
  while going & runner_can_step() do {
    let pause = runner_min(next_search, last_search);
    let is_due = not_bool(runner_less(driver_steps, pause));
    if is_due | runner_is_marked_idle(PC) then {
      runner_search(if is_due then 0x00 @ driver_steps[63 .. 8] else runner_zero, last_search, limit, last);
      if is_due then next_search = driver_steps + driver_steps;
      going = runner_idle_round == runner_zero & runner_less(driver_steps, limit)
    } else {
      runner_max_steps = pause;
      driver_run()
    }
  };

  if runner_less(limit, driver_steps) | (driver_illegal & driver_steps == limit) then {
    driver_steps = limit;
    runner_ending_Limit
  }
  else if driver_illegal then runner_ending_Illegal
  else if runner_idle_round != runner_zero then runner_ending_Halt
  else if runner_can_step() then runner_ending_Limit
  // The address just after the last word is where a program runs off its end, and where a label on its last line points.
  else if runner_is_empty(PC) & runner_address(PC) != runner_cell(runner_image) then runner_ending_Outside
  else runner_ending_Halt
}

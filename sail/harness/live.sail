// A part of the runner: a *live* run, which waits between steps for commands on a pipe.
//
// Each command comes into the *mailbox*, a part of the input. `crates/formats/src/runner_input/live.rs` has its layout.

val runner_go_live = impure { c: "runner_go_live" } : unit -> unit
val runner_receive = impure { c: "runner_receive" } : cell -> unit
// Goes on in a copy of the process. When that copy leaves, it returns a second time, in the original.
val runner_keep    = impure { c: "runner_keep" } : unit -> cell
val runner_leave   = impure { c: "runner_leave" } : unit -> unit

// The ROM addresses that have a breakpoint.
val runner_is_marked   = impure { c: "runner_is_marked" } : program_counter -> bool
val runner_mark        = impure { c: "runner_mark" } : program_counter -> unit
val runner_clear_marks = impure { c: "runner_clear_marks" } : unit -> unit

function runner_mail_at(field : cell) -> cell = runner_look(runner_look_mailbox) + field
function runner_mail(field : cell) -> cell = runner_cell(runner_mail_at(field))
function runner_post(field : cell, value : cell) -> unit = runner_put(runner_mail_at(field), value)
function runner_stops_at_hits() -> bool = runner_mail(runner_mail_stops) != runner_zero

function runner_mark_breakpoints() -> unit = {
  runner_clear_marks();
  var entry = runner_mail(runner_mail_breakpoints);
  while entry != runner_mail(runner_mail_end) do {
    runner_mark(runner_mail(entry)[14 .. 0]);
    entry = entry + runner_breakpoint_cells
  }
}

// Says why the run has ended. `LiveEnding` in `live.rs` has the same order, and counts from 1.
function runner_live_ending() -> cell =
  if driver_illegal | eq_string(runner_fault, "stop illegal") then 0x0000000000000002
  else if eq_string(runner_fault, "stop address") then 0x0000000000000003
  else if eq_string(runner_fault, "stop jump") then 0x0000000000000004
  else runner_one

// Answers the last command, and then others until one says to run.
function runner_serve(has_ended : bool) -> unit = {
  runner_go_live();
  var answer = runner_mail(runner_mail_hit);
  var waiting : bool = true;
  while waiting do {
    runner_emit(runner_steps());
    runner_emit(if has_ended then runner_live_ending() else runner_zero);
    runner_emit(answer);
    runner_emit(runner_signed(A));
    runner_emit(runner_signed(D));
    runner_emit(runner_address(PC));
    runner_emit(runner_so_far.earlier_steps);
    runner_emit(sail_zero_extend(driver_illegal_word, 64));
    runner_emit(runner_next_store());
    runner_flush();
    runner_receive(runner_mail_at(runner_zero));
    answer = runner_zero;
    match runner_request_of(runner_mail(runner_zero)) {
      runner_request_Run => waiting = false,
      runner_request_Read => {
        var at = runner_mail(runner_one);
        while at != runner_mail(0x0000000000000002) do {
          runner_emit(runner_signed(runner_ram(at[14 .. 0])));
          at = at + runner_one
        }
      },
      runner_request_Set => {
        let resume = runner_position;
        runner_position = runner_mail_at(0x0000000000000002);
        runner_set_variable(runner_mail(runner_one));
        runner_position = resume
      },
      runner_request_Keep => answer = runner_keep(),
      runner_request_Leave => runner_leave(),
    }
  };
  runner_mark_breakpoints()
}

// Whether a breakpoint at PC has a condition that holds.
function runner_is_at_breakpoint() -> bool = {
  let resume = runner_position;
  var holds : bool = false;
  var entry = runner_mail(runner_mail_breakpoints);
  while runner_is_marked(PC) & not_bool(holds) & entry != runner_mail(runner_mail_end) do {
    if runner_mail(entry) == runner_address(PC) then {
      runner_position = runner_mail_at(entry + runner_one);
      let x = runner_read_variable();
      let op = runner_next();
      holds = runner_compare(x, op, runner_read_variable())
    };
    entry = entry + runner_breakpoint_cells
  };
  runner_position = resume;
  holds
}

// A hit is the step, doubled, plus 2 for a breakpoint on a line or 3 for one on a cell.
function runner_hit(step : cell, kind : cell) -> unit = {
  runner_post(runner_mail_hit, step + step + kind);
  if runner_stops_at_hits() then runner_post(runner_mail_until, step)
}

// One step of any kind. A watch is a cell's address, and room for its value.
function runner_live_step(is_script : bool) -> unit = {
  let watches_end = runner_mail(runner_mail_breakpoints);
  var watch = runner_mail_watches;
  while watch != watches_end do {
    runner_post(watch + runner_one, runner_signed(runner_ram(runner_mail(watch)[14 .. 0])));
    watch = watch + 0x0000000000000002
  };
  let before = runner_steps();
  let target = runner_next_store();
  if is_script then runner_ticks(runner_one) else runner_program_step();
  watch = runner_mail_watches;
  while watch != watches_end & runner_going & runner_steps() != before do {
    let at : bits(15) = runner_mail(watch)[14 .. 0];
    // Going forward it stops after the write, and going back before it.
    if target == runner_address(at) | runner_signed(runner_ram(at)) != runner_mail(watch + runner_one) then
      runner_hit(if runner_stops_at_hits() then runner_steps() else before, 0x0000000000000003);
    watch = watch + 0x0000000000000002
  }
}

function runner_live_ticks(wanted, is_script) = {
  let last = runner_steps() + runner_min(wanted, sub_bits(runner_look(runner_look_last_step), runner_steps()));
  while runner_steps() != last & runner_going & (is_script | runner_program_can_step()) do {
    let now = runner_steps();
    let has_arrived = now == runner_mail(runner_mail_until);
    // A run that stops at hits has left the one at its start behind. Another has not yet come to the one at its end.
    let counts = if runner_stops_at_hits() then now != runner_mail(runner_mail_from) else not_bool(has_arrived);
    if counts & runner_is_at_breakpoint() then runner_hit(now, 0x0000000000000002);
    if now == runner_mail(runner_mail_until) then runner_serve(false)
    else {
      if runner_mail(runner_mail_breakpoints) == runner_mail_watches then
        runner_live_run(runner_min(sub_bits(last, now), sub_bits(runner_mail(runner_mail_until), now)));
      if runner_steps() == now then runner_live_step(is_script)
    }
  };
  if runner_steps() == runner_look(runner_look_last_step) then runner_going = false
}

function runner_live_end() = while true do runner_serve(true)

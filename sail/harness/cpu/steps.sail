// The Hack CPU's side of the runner: its steps in a script, in a look and in a live run.

// The course's computer has nothing above the keyboard.
function runner_is_on_the_map() -> bool = runner_int(sail_zero_extend(A, 64)) <= runner_int(runner_keyboard)

function runner_step() -> unit = {
  let origin = PC;
  hack_step();
  driver_note_jump(origin)
}

// A tick at which the course's desktop emulator may part from the hardware.
function runner_doubtful_tick() -> unit = {
  let origin = PC;
  let old_a = A;
  let code = runner_rom(origin);
  if not_bool(runner_is_on_the_map()) & (runner_reads_m(code) | runner_writes_m(code)) then runner_stop("stop address")
  else {
    runner_step();
    if runner_may_jump(code) & PC == old_a[14 .. 0] then {
      if runner_int(runner_signed(old_a)) < 0 then {
        PC = origin;
        A = old_a;
        runner_stop("stop jump")
      }
      else if runner_writes_a(code) & A != old_a & not_bool(runner_so_far.has_split) then {
        runner_so_far.has_split = true;
        runner_report(runner_split_mark);
        runner_report(runner_address(origin));
        runner_report(runner_signed(old_a));
        runner_report(runner_signed(A))
      }
    }
  }
}

function runner_ticks(wanted) = {
  var steps = driver_steps;
  let last = steps + wanted;
  try {
    while steps != last & runner_going do {
      match runner_slot_at(PC) {
        // Past the end of the program, only PC moves.
        Runner_Empty => if PC == 0b111111111111111 then runner_stop("stop outside") else PC = runner_after(PC),
        Runner_Code if runner_is_on_the_map() => runner_step(),
        _ => runner_doubtful_tick(),
      };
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

function runner_observed_tick() = {
  let origin = PC;
  let old_a = A;
  runner_ticks(runner_one);
  if runner_going & not_bool(runner_is_empty(origin)) then runner_observe(runner_steps(), origin, old_a)
}

function runner_live_run(wanted) = {
  var steps = driver_steps;
  let last = steps + wanted;
  try {
    while steps != last & runner_is_plain(PC) & runner_is_on_the_map() & not_bool(runner_is_marked(PC)) do {
      runner_step();
      steps = steps + runner_one
    }
  } catch {
    HackIllegalInstruction(_) => ()
  };
  driver_steps = steps
}

function runner_next_store() =
  if not_bool(runner_is_empty(PC)) & runner_writes_m(runner_rom(PC)) then runner_address(A[14 .. 0]) else not_vec(runner_zero)

function runner_program_can_step() = runner_is_code(PC) & not_bool(driver_illegal)

function runner_program_step() = {
  runner_max_steps = driver_steps + runner_one;
  driver_run()
}

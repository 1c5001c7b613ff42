// The VM's side of the runner. Its only job is a script, and a program without a script is given one.

$option --c-include vm_runner.h

// The model's stores are numbered from 0. Each has its address in bits 30 to 16, and its value in bits 15 to 0.
val runner_count_stores = impure { c: "runner_count_stores" } : unit -> cell
val runner_stored       = impure { c: "runner_stored" } : cell -> cell

// The first cell of an image is the number of the first command to run, and the commands follow. A run ends before a
// command whose highest bit is set.
function runner_load(image) = {
  runner_image = image;
  var at = runner_zero;
  while at + runner_one != runner_cell(image) do {
    let encoded = runner_image_cell(at + runner_one);
    PROGRAM[runner_index(at[14 .. 0])] = encoded;
    if encoded[63 .. 63] == 0b1 then runner_set_slot(at[14 .. 0], Runner_Halt);
    at = at + runner_one
  }
}

function runner_boot() = vm_boot(runner_image_cell(runner_zero)[14 .. 0])

function runner_segment_cell(kind : runner_variable, at : bits(15)) -> bits(15) = {
  let pointer : word = match kind {
    runner_variable_Local    => LCL(),
    runner_variable_Argument => ARG(),
    runner_variable_This     => THIS(),
    _                        => THAT(),
  };
  read_ram(pointer)[14 .. 0] + at
}

// The place of the run is PC, with the last command that ran above it.
function runner_read_register(kind, at) =
  match kind {
    runner_variable_Place => sail_zero_extend(D @ 0b0 @ PC, 64),
    _                     => runner_signed(runner_ram(runner_segment_cell(kind, at))),
  }

function runner_set_register(kind, at, value) = {
  let target = runner_segment_cell(kind, at);
  runner_set_ram(target, runner_word(value));
  runner_forget_writes(false, target)
}

// `FaultKind` in `crates/formats/src/vm/mod.rs` has the same order.
function runner_code_of(reason : fault_kind) -> word =
  match reason {
    NoMoreCommands    => 0x0000,
    StackOverflow     => 0x0001,
    OutsideSegment    => 0x0002,
    ThisOutsideHeap   => 0x0003,
    ThatOutsideMemory => 0x0004,
    MissingReturn     => 0x0005,
    NoClassFile       => 0x0006,
    NowhereToReturn   => 0x0007,
    BadFrame          => 0x0008,
    BadReturnAddress  => 0x0009,
    PopToConstant     => 0x000A,
  }

function runner_is_halt(pc : program_counter) -> bool = match runner_slot_at(pc) { Runner_Halt => true, _ => false }

// Runs up to `wanted` steps. With `heeds_marks`, it stops before a command that has a breakpoint.
function runner_run_commands(wanted : cell, heeds_marks : bool) -> unit = {
  var steps = driver_steps;
  let last = steps + wanted;
  try {
    while steps != last & not_bool(runner_is_halt(PC)) & not_bool(heeds_marks & runner_is_marked(PC)) do {
      let origin = PC;
      vm_step();
      D = 0b0 @ origin;
      steps = steps + runner_one
    };
    if steps != last & runner_is_halt(PC) then runner_stop("stop halt")
  } catch {
    VmFault(reason, culprit) => {
      driver_illegal_word = runner_code_of(reason);
      A = culprit;
      runner_stop("stop illegal")
    }
  };
  driver_steps = steps
}

function runner_ticks(wanted) = if runner_going then runner_run_commands(wanted, false)

function runner_live_run(wanted) = runner_run_commands(wanted, true)

function runner_has_stored(first : cell, at : bits(15)) -> bool = {
  var number = first;
  while number != runner_count_stores() & runner_stored(number)[30 .. 16] != at do number = number + runner_one;
  number != runner_count_stores()
}

// An entry of the trace is a step, its command, and three more cells. For a store, those are the address, the value and 1.
// The step's last entry has the next command, the top of the stack and 0. A command that is refused has no such entry.
function runner_trace(step : cell, origin : program_counter, x : cell, y : word, is_store : cell) -> unit = {
  runner_emit(step);
  runner_emit(runner_address(origin));
  runner_emit(x);
  runner_emit(runner_signed(y));
  runner_emit(is_store)
}

function runner_observed_tick() = {
  let origin = PC;
  let first = runner_count_stores();
  let step = runner_steps() + runner_one;
  runner_ticks(runner_one);
  var watch = runner_look_watches;
  while watch != runner_look(runner_look_row) do {
    let watched = runner_look(watch)[14 .. 0];
    if runner_has_stored(first, watched) then runner_watch_step(watch, step, origin, true, watched);
    watch = watch + runner_watch_cells
  };
  if runner_int(step) > runner_int(runner_look(runner_look_traced_after)) then {
    var number = first;
    while number != runner_count_stores() do {
      let store = runner_stored(number);
      runner_trace(step, origin, runner_address(store[30 .. 16]), store[15 .. 0], runner_one);
      number = number + runner_one
    };
    if runner_going
    then runner_trace(step, origin, runner_address(PC), read_ram(sub_bits(read_ram(SP()), 0x0001)), runner_zero)
  }
}

function runner_next_store() = not_vec(runner_zero)

function runner_program_can_step() = false

function runner_program_step() = ()

function main() -> unit = {
  runner_position = 0x0000000000000002;
  runner_script()
}

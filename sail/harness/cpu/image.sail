// The Hack CPU's side of the runner: its ROM and its registers.

// Any function of the model may change the machine, so the runner calls none to learn what a word is. These read it
// as the course's assembler writes it, and only ever decide whether to stop a script, or what to tell of a run.
function runner_is_compute(x : word) -> bool = x[15 .. 13] == 0b111
function runner_reads_m(x : word) -> bool = runner_is_compute(x) & x[12 .. 12] == 0b1
function runner_writes_a(x : word) -> bool = runner_is_compute(x) & x[5 .. 5] == 0b1
function runner_writes_m(x : word) -> bool = runner_is_compute(x) & x[3 .. 3] == 0b1
function runner_may_jump(x : word) -> bool = runner_is_compute(x) & x[2 .. 0] != 0b000
function runner_always_jumps(x : word) -> bool = runner_is_compute(x) & x[2 .. 0] == 0b111

function runner_store(at : bits(15), value : word) -> unit = {
  ROM[runner_index(at)] = value;
  runner_set_slot(at, if runner_writes_a(value) & runner_may_jump(value) then Runner_Split else Runner_Code)
}

function runner_rom(at : bits(15)) -> word = ROM[runner_index(at)]

function runner_load(image) = {
  runner_image = image;
  var at = runner_zero;
  while at != runner_cell(image) do {
    runner_store(at[14 .. 0], runner_word(runner_image_cell(at)));
    at = at + runner_one
  }
}

register runner_max_steps : cell = 0x0000000000000000

function execution_should_continue(pc : program_counter, steps : cell) -> bool =
  runner_is_code(pc) & steps != runner_max_steps

function runner_boot() = {
  A = runner_word(runner_zero);
  D = runner_word(runner_zero);
  PC = 0b000000000000000
}

// What the course's desktop emulator has in ROM past the program: -32768.
let runner_no_word : cell = 0xFFFFFFFFFFFF8000

function runner_read_register(kind, at) =
  match kind {
    runner_variable_A  => runner_signed(A),
    runner_variable_D  => runner_signed(D),
    runner_variable_Pc => runner_address(PC),
    _                  => if runner_is_empty(at) then runner_no_word else runner_signed(runner_rom(at)),
  }

function runner_set_register(kind, at, value) =
  match kind {
    runner_variable_A   => A = runner_word(value),
    runner_variable_D   => D = runner_word(value),
    runner_variable_Rom => runner_store(at, runner_word(value)),
    _                   => assert(false, "this cannot be set"),
  }

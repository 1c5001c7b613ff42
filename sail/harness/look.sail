// The runner, part 3: what a script's run needs to know of the program, without running any of it.
//
// Any function of the model may change the machine, so none is called here. These read words as the course's assembler
// writes them, and only ever decide whether to stop a script or to give a hint.

function runner_course_word(at : program_counter) -> bits(16) = runner_rom(at)[15 .. 0]

function runner_is_constant(rom_word : bits(16)) -> bool = rom_word[15 .. 15] == 0b0
function runner_is_compute(rom_word : bits(16)) -> bool = rom_word[15 .. 13] == 0b111
function runner_reads_m(rom_word : bits(16)) -> bool = runner_is_compute(rom_word) & rom_word[12 .. 12] == 0b1
function runner_writes_m(rom_word : bits(16)) -> bool = runner_is_compute(rom_word) & rom_word[3 .. 3] == 0b1

// It always jumps, and stores nothing.
function runner_is_goto(rom_word : bits(16)) -> bool = runner_is_compute(rom_word) & rom_word[5 .. 0] == 0b000_111

// The course's computer has nothing above the keyboard.
function runner_off_the_map() -> bool =
  if runner_int(sail_zero_extend(A, 64)) > runner_int(runner_keyboard) then {
    let rom_word = runner_course_word(PC);
    runner_reads_m(rom_word) | runner_writes_m(rom_word)
  }
  else false

// `(END)`, `@END`, `0;JMP`.
function runner_is_end_loop(at : program_counter) -> bool =
  runner_course_word(at) == 0b0 @ at & runner_is_goto(runner_course_word(runner_after(at)))

// Whether the word at `at` ends the program when A holds `jump_to`.
function runner_jumps_to_end(at : program_counter, jump_to : program_counter) -> bool =
  if not_bool(runner_is_goto(runner_course_word(at))) then false
  else jump_to == at | runner_is_end_loop(jump_to) | runner_is_empty(jump_to)

// The last jump and the D that it left, and whether the jump before it was the same in both.
register runner_lap : cell = 0x0000000000000000
register runner_lap_repeated : bool = false

function runner_note_jump() -> unit = {
  let lap : cell = driver_jumps_0[31 .. 0] @ sail_zero_extend(D, 32);
  runner_lap_repeated = lap == runner_lap;
  runner_lap = lap
}

// Once the script has set something, earlier laps say nothing of later ones.
function runner_forget_laps() -> unit = {
  runner_lap = runner_zero;
  runner_lap_repeated = false
}

// A longer loop is taken to be at work, so that an `output` costs little.
let runner_longest_idle_loop : cell = 0x0000000000000010

// Whether the program is in a loop that stores nothing and came round with the same D, as one that waits for a key does.
function runner_idles() -> bool = {
  let last = runner_lap[62 .. 48];
  var at : program_counter = runner_lap[46 .. 32];
  var harmless : bool =
    runner_lap_repeated & runner_int(runner_address(sub_bits(last, at))) < runner_int(runner_longest_idle_loop);
  while harmless & at != runner_after(last) do {
    let rom_word = runner_course_word(at);
    harmless = runner_is_constant(rom_word) | (runner_is_compute(rom_word) & not_bool(runner_writes_m(rom_word)));
    at = runner_after(at)
  };
  harmless
}

// Whether more ticks would leave RAM as it is.
function runner_at_rest() -> bool = {
  let rom_word = runner_course_word(PC);
  if runner_is_empty(PC) then true
  else if runner_jumps_to_end(PC, A[14 .. 0]) then true
  else if runner_is_constant(rom_word) & runner_jumps_to_end(runner_after(PC), rom_word[14 .. 0]) then true
  else runner_idles()
}

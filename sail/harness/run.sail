// The run. It changes the machine through `hack_step` alone.
function driver_run() -> unit = {
  var steps = driver_steps;
  try {
    while execution_should_continue(PC, steps) do {
      let origin = PC;
      hack_step();
      driver_note_jump(origin);
      steps = steps + 0x0000000000000001
    }
  } catch {
    HackIllegalInstruction(thrown) => {
      driver_illegal = true;
      driver_illegal_word = thrown
    }
  };
  driver_steps = steps
}

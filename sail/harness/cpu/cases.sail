// A part of the runner: a program on many inputs. `ManyRuns` in `crates/formats/src/runner_input/program.rs` writes the input.
//
// Nothing in the machine or the process outlasts a run, so the progress is kept in the `runner_cases_` cells.

// Gives the next run a fresh model. If the model has its own C, the run is made by a fork of this process. Then this
// returns true in the fork, and false in the original once the fork has called `runner_end_run`.
val runner_begin_run = impure { c: "runner_begin_run" } : unit -> bool
val runner_end_run   = impure { c: "runner_end_run" } : unit -> unit

function runner_is_set(field : cell) -> bool = runner_cell(field) != runner_zero
function runner_count_down(field : cell) -> unit = runner_put(field, sub_bits(runner_cell(field), runner_one))

function runner_next_input(values : cell) -> unit = {
  runner_put(runner_cases_values, values);
  runner_put(runner_cases_is_repeat, runner_zero);
  runner_put(runner_cases_observed_steps, runner_zero);
  runner_count_down(runner_cases_runs)
}

// Emits some variables as the run starts, then how it ended, its steps, and some more variables. An input is run again
// if it has found a new idle loop, or if it is to be looked at now that its number of steps is known.
function runner_run_input(next_values : cell) -> unit = {
  if runner_is_set(runner_cases_is_repeat) | runner_is_looking() then runner_skip_variables()
  else runner_emit_variables();
  if runner_is_set(runner_cases_has_marks) then runner_load_idle_marks();
  let ending = runner_run_case(runner_is_set(runner_cases_is_bounded));

  if runner_has_new_marks then {
    runner_put(runner_cases_has_marks, runner_one);
    runner_put(runner_cases_is_repeat, runner_one)
  } else {
    if ending == runner_ending_Limit then runner_count_down(runner_cases_patience);
    if runner_is_looking() then
      // One more than the steps to observe, so that it is never zero.
      runner_put(runner_cases_observed_steps, driver_steps + runner_idle_round + runner_one)
    else {
      runner_emit(ending);
      runner_emit(driver_steps);
      runner_emit_variables();
      runner_next_input(next_values)
    }
  }
}

// It gives up once too many runs have met the step limit.
function runner_cases() -> unit = {
  while runner_is_set(runner_cases_runs)
      & (runner_is_set(runner_cases_patience) | runner_is_set(runner_cases_observed_steps)) do
    if runner_begin_run() then {
      runner_position = runner_cases_program;
      runner_start_program();
      let next_values = runner_set_inputs(runner_cell(runner_cases_values));
      if runner_is_set(runner_cases_observed_steps) then {
        runner_max_steps = sub_bits(runner_cell(runner_cases_observed_steps), runner_one);
        runner_run_looking();
        runner_next_input(next_values)
      } else runner_run_input(next_values);
      runner_end_run()
    };
  runner_end_trace();
  driver_begin_record("stop done");
  driver_end_record("RUN COMPLETE")
}

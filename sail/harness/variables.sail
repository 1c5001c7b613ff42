// A part of the runner: the registers and cells that its input names.

// A variable is two cells, its kind and its address. The value comes back sign-extended.
function runner_read_variable() -> cell = {
  let kind = runner_variable_of(runner_next());
  let at = runner_next_address();
  match kind {
    runner_variable_Ram      => runner_signed(runner_ram(at)),
    runner_variable_Time     => driver_steps,
    runner_variable_Constant => runner_next(),
    _                        => runner_read_register(kind, at),
  }
}

function runner_compare(x : cell, op : cell, y : cell) -> bool =
  match runner_op_of(op) {
    runner_op_Eq => x == y,
    runner_op_Ne => x != y,
    runner_op_Lt => runner_int(x) < runner_int(y),
    runner_op_Le => runner_int(x) <= runner_int(y),
    runner_op_Gt => runner_int(x) > runner_int(y),
    runner_op_Ge => runner_int(x) >= runner_int(y),
  }

// Emits a count of variables, which follow it.
function runner_emit_variables() -> unit = {
  var left = runner_next();
  while left != runner_zero do {
    runner_emit(runner_read_variable());
    left = sub_bits(left, runner_one)
  }
}

function runner_skip_variables() -> unit = {
  let count = runner_next();
  runner_position = runner_position + count + count
}

// Sets the variable that comes next.
function runner_set_variable(value : cell) -> unit = {
  let kind = runner_variable_of(runner_next());
  let at = runner_next_address();
  match kind {
    runner_variable_Ram => runner_set_ram(at, runner_word(value)),
    runner_variable_Pc  => {
      PC = value[14 .. 0];
      // The last jump is not what brought the program here.
      driver_jumps_0 = runner_zero
    },
    _ => runner_set_register(kind, at, value),
  }
}

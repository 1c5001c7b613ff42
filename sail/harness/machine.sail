// What the shared parts of the runner need from a machine. The files in `cpu/` define these functions for the Hack CPU,
// and `vm.sail` defines them for the VM.

// Copies the image at this position of the input into the machine.
val runner_load : cell -> unit

// Prepares the machine to run the loaded program from its start.
val runner_boot : unit -> unit

// Read and set a variable that is neither a cell of RAM, the time nor a constant.
val runner_read_register : (runner_variable, bits(15)) -> cell
val runner_set_register  : (runner_variable, bits(15), cell) -> unit

// Runs this many steps of a script, unless a fault ends the script first.
val runner_ticks : cell -> unit

// Runs one step of a script, and takes the notes that the look asks for.
val runner_observed_tick : unit -> unit

// Runs up to this many steps of a live run. It stops before a breakpoint, and before any step that needs special care.
val runner_live_run : cell -> unit

// Returns the address that the next step will store to, or -1 if that is not known.
val runner_next_store : unit -> cell

// These two are for a live run of a program that has no script.
val runner_program_can_step : unit -> bool
val runner_program_step     : unit -> unit

// For `hackbuild check`: whether the model decodes the word of a mnemonic.

val driver_print = impure "print_endline" : string -> unit

function driver_try(encoded : word, complaint : string) -> unit = {
  PC = 0b000000000000000;
  ROM[0] = encoded;
  try hack_step() catch { HackIllegalInstruction(_) => driver_print(complaint) }
}

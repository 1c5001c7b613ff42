// Checks of single words, for each profile's `encoding` test.

$include "helpers.sail"

function known(decoded : instruction, encoded : word, name : string) -> unit = {
  assert(encdec(decoded) == encoded, concat_str("encoding ", name));
  assert(encdec(decode_hack(encoded)) == encoded, concat_str("decoding ", name))
}

function legal(encoded : word) -> unit =
  assert(encdec(decode_hack(encoded)) == encoded, "a legal word decodes to itself")

// Stepping on the word must throw it, and change nothing.
function illegal(encoded : word) -> unit = {
  set_registers(100, 5, 10);
  RAM[100] = w(20);
  ROM[10] = encoded;
  let thrown : bool = try { hack_step(); false } catch { HackIllegalInstruction(found) => found == encoded };
  assert(thrown, "an illegal word throws");
  assert(A == w(100) & D == w(5) & PC == at(10) & RAM[100] == w(20), "an illegal word changes nothing")
}

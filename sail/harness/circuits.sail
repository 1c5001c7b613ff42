// The ALU and the CPU as chips. The circuits in `crates/chips/src/generated` are made from these two functions.
//
// A circuit's inputs are the arguments after `mask`, and its outputs are the bits of `pins`, each starting at the lowest
// bit. The generator executes a function as it does a property, and sets one bit of `mask` at a time to get each output.

function bit_of(holds : bool) -> bits(1) = if holds then 0b1 else 0b0

$property
function alu_chip(mask : bits(18), x : word, y : word,
                  zx : bits(1), nx : bits(1), zy : bits(1), ny : bits(1), f : bits(1), no : bits(1)) -> bool = {
  let out = alu(zx @ nx @ zy @ ny @ f @ no, x, y);
  let pins : bits(18) = out[15 .. 15] @ bit_of(out == zero_word) @ out;
  (pins & mask) == sail_zeros(18)
}

// The outputs are the next values of A, D and PC, and then outM, writeM, addressM and pc. The course gives no meaning to
// a C-instruction that does not start with 111, nor to outM while writeM is clear.
$property
function cpu_chip(mask : bits(94), in_m : word, encoded : word, reset : bits(1), a : word, d : word, pc : program_counter) -> bool = {
  A = a;
  D = d;
  PC = pc;
  write_ram(ram_address(a), in_m);
  let decoded = decode_hack(if encoded[15] == bitone then 0b111 @ encoded[12 .. 0] else encoded);
  execute(decoded);
  let write_m : bits(1) = match decoded { CInstruction(_, _, dest, _) => dest[0 .. 0], _ => 0b0 };
  let next : program_counter = if reset == 0b1 then sail_zeros(15) else PC;
  let pins : bits(94) = pc @ ram_address(a) @ write_m @ read_ram(ram_address(a)) @ next @ D @ A;
  (pins & mask) == sail_zeros(94)
}

// Claims about every input and every state of the machine. The solver proves each, or finds a counterexample.

let one : word = sail_zero_extend(0b1, sizeof(word_bits))

function negated(x : word) -> word = sub_bits(zero_word, x)

// Each computation that has a mnemonic is what its name says. With the `a` bit, `y` is M; without it, A.
$property
function computations(comp : bits(6), d : word, y : word) -> bool = {
  let out = alu(comp, d, y);
  match comp {
    0b101010 => out == zero_word,
    0b111111 => out == one,
    0b111010 => out == negated(one),
    0b001100 => out == d,
    0b110000 => out == y,
    0b001101 => out == not_vec(d),
    0b110001 => out == not_vec(y),
    0b001111 => out == negated(d),
    0b110011 => out == negated(y),
    0b011111 => out == d + one,
    0b110111 => out == y + one,
    0b001110 => out == sub_bits(d, one),
    0b110010 => out == sub_bits(y, one),
    0b000010 => out == d + y,
    0b010011 => out == sub_bits(d, y),
    0b000111 => out == sub_bits(y, d),
    0b000000 => out == (d & y),
    0b010101 => out == (d | y),
    _        => true,
  }
}

// Encoding and decoding undo each other, from either side. Sail's time grows steeply with each use of `encdec` on one path.
$property
function round_trip(from_word : bool, encoded : word, is_load : bool, value : bits(word_bits - 1), fields : bits(13)) -> bool =
  if from_word then {
    if encdec_backwards_matches(encoded) then encdec(encdec_backwards(encoded)) == encoded else true
  } else {
    let decoded : instruction =
      if is_load then AInstruction(value) else CInstruction(fields[12 .. 12], fields[11 .. 6], fields[5 .. 3], fields[2 .. 0]);
    match encdec_backwards(encdec(decoded)) {
      AInstruction(found)               => is_load & found == value,
      CInstruction(a, comp, dest, jump) => not_bool(is_load) & a @ comp @ dest @ jump == fields,
      _                                 => false,
    }
  }

// A jump is taken exactly when its name says, and goes to A as it was. The computation is `D`, which gives every result.
// Following a result through the whole ALU can take the solver minutes.
$property
function jumps(a : bits(1), dest : bits(3), jump : bits(3), old_a : word, d : word, pc : program_counter) -> bool = {
  A = old_a;
  D = d;
  PC = pc;
  let out : int = signed(d);
  let taken : bool = match jump {
    0b000 => false,
    0b001 => out > 0,
    0b010 => out == 0,
    0b011 => out >= 0,
    0b100 => out < 0,
    0b101 => out != 0,
    0b110 => out <= 0,
    _     => true,
  };
  execute(CInstruction(a, 0b001100, dest, jump));
  PC == (if taken then old_a[14 .. 0] else pc + 0b000_0000_0000_0001)
}

// Any C-instruction changes only its destinations. `other` stands for every address.
$property
function destinations(a : bits(1), comp : bits(6), dest : bits(3), jump : bits(3), old_a : word, d : word, other : address) -> bool = {
  A = old_a;
  D = d;
  let old_ram = RAM[unsigned(other)];
  let old_rom = ROM[unsigned(other)];
  execute(CInstruction(a, comp, dest, jump));
  (dest[2] == bitone | A == old_a)
    & (dest[1] == bitone | D == d)
    & ((dest[0] == bitone & other == old_a[14 .. 0]) | RAM[unsigned(other)] == old_ram)
    & ROM[unsigned(other)] == old_rom
}

// An A-instruction sets A, moves on, and changes nothing else.
$property
function loads(value : bits(word_bits - 1), d : word, pc : program_counter, other : address) -> bool = {
  D = d;
  PC = pc;
  let old_ram = RAM[unsigned(other)];
  let old_rom = ROM[unsigned(other)];
  execute(AInstruction(value));
  A == 0b0 @ value & D == d & PC == pc + 0b000_0000_0000_0001
    & RAM[unsigned(other)] == old_ram & ROM[unsigned(other)] == old_rom
}

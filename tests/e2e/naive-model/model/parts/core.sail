// A model with nothing but the names that hackbuild asks for, and no thought for speed.

type program_counter = bits(15)

register ROM : vector(32768, word)
register RAM : vector(32768, word)
register A : word
register D : word
register PC : program_counter

union exception = { HackIllegalInstruction : word }

function fetch_hack(pc : program_counter) -> word = ROM[unsigned(pc)]

function decode_hack(raw : word) -> instruction =
  match raw {
    encdec(decoded) => decoded,
    _ => throw HackIllegalInstruction(raw),
  }

function ram_address(value : word) -> bits(15) = truncate(value, 15)

function alu(control : bits(6), x : word, y : word) -> word = {
  var left = x;
  var right = y;
  if control[5] == bitone then left = xor_vec(x, x);
  if control[4] == bitone then left = not_vec(left);
  if control[3] == bitone then right = xor_vec(y, y);
  if control[2] == bitone then right = not_vec(right);
  let out : word = if control[1] == bitone then left + right else left & right;
  if control[0] == bitone then not_vec(out) else out
}

function should_jump(jump : bits(3), out : word) -> bool =
  (jump[2] == bitone & signed(out) < 0) | (jump[1] == bitone & signed(out) == 0) | (jump[0] == bitone & signed(out) > 0)

function execute(decoded : instruction) -> unit =
  match decoded {
    AInstruction(value) => { A = 0b0 @ value; PC = PC + 1 },
    CInstruction(a, comp, dest, jump) => {
      let old = ram_address(A);
      let result = alu(comp, D, if a == 0b1 then RAM[unsigned(old)] else A);
      if dest[0] == bitone then RAM[unsigned(old)] = result;
      if dest[1] == bitone then D = result;
      if dest[2] == bitone then A = result;
      PC = if should_jump(jump, result) then old else PC + 1
    },
  }

function hack_step() -> unit = execute(decode_hack(fetch_hack(PC)))

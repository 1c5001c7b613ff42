// A new Sail must turn this, with the bundled model, into C. It needs the C plugin and, for the constraint, z3.

val double : forall 'n, 0 <= 'n < 8. int('n) -> range(0, 15)
function double(n) = n + n

function main() -> unit = {
  hack_step();
  print_int("", double(3))
}

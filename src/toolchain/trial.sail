// A new Sail must turn this into C. It needs the library, the C plugin and, for the constraint, z3.
default Order dec
$include <prelude.sail>

val double : forall 'n, 0 <= 'n < 8. int('n) -> range(0, 15)
function double(n) = n + n

val main : unit -> unit
function main() = print_int("", double(3))

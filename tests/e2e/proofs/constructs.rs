//! The verdict on each kind of construct that a property can contain.

use super::{FILE, verdict_on};
use crate::support::Project;

/// A property's name, its parameters, its body, and text that the message of its verdict must contain.
type Property = (&'static str, &'static str, &'static str, &'static str);

fn expect(verdict: &str, project: &Project, definitions: &str, properties: &[Property]) {
    let mut text = definitions.to_owned();
    for (name, parameters, body, _) in properties {
        text += &format!("\n$property\nfunction {name}({parameters}) -> bool = {body}\n");
    }
    let report = project.write(FILE, text).json(&["test"]);
    for (name, _, _, expected) in properties {
        let (found, message) = verdict_on(&report, name);
        assert!(
            found == verdict && message.contains(expected),
            "{name}: {found}: {message}"
        );
        assert_eq!(
            message.contains("is undecided"),
            verdict == "error",
            "{name}: {message}"
        );
    }
}

#[test]
fn true_properties_pass() {
    let definitions = r#"
        $include <generic_equality.sail>
        $include <smt.sail>
        enum color = {Red, Green, Blue}
        mapping code : color <-> bits(2) = { Red <-> 0b00, Green <-> 0b01, Blue <-> 0b10 }
        newtype slot = Slot : bits(2)
        type amount = range(0, 15)
        struct digit = { value : range(0, 9), color : color }
        bitfield flags : bits(8) = { Z : 0, H : 7 .. 4 }
        register F : flags
        register Digit : digit
        register Cycles : int = 0
        register X : vector(4, word)
        let table : vector(2, bits(4)) = [0x1, 0x2]
        let unused : list(int) = [|1, 2|]
        function ones(x : word) -> int = {
          var n : int = 0;
          foreach (i from 15 downto 0) if x[i] == bitone then n = n + 1;
          n
        }
        function checked(x : word) -> digit =
          if x == 0x0001 then throw HackIllegalInstruction(x) else struct { value = 3, color = Red }
        function push(v : vector(4, word), x : word) -> vector(4, word) = [v with 1 = x]
        function next(n : int) -> int = n + 1
        val factorial : int -> int
        function factorial(n) = if n <= 0 then 1 else n * factorial(n - 1)
    "#;
    let properties = [
        ("word_plus_int", "x : word", "0x0000 + unsigned(x) == x", ""),
        (
            "newtypes",
            "s : slot",
            "match s { Slot(x) => unsigned(x) < 4 }",
            "",
        ),
        (
            "in_place",
            "x : word",
            "{ X = push(X, x); Cycles = 1; Cycles = next(Cycles); X[1] == x & Cycles == 2 }",
            "",
        ),
        (
            "word_minus_big",
            "x : word",
            "x + 65535 == sub_bits(x, 0x0001)",
            "",
        ),
        (
            "range_in_alias",
            "n : amount",
            "{ let k : int = n; k < 16 }",
            "",
        ),
        (
            "range_in_register",
            "",
            "{ let k : int = Digit.value; k <= 9 }",
            "",
        ),
        (
            "set",
            "n : {8, 16}, x : word",
            "unsigned(truncate(x, n)) <= unsigned(x)",
            "",
        ),
        (
            "counts_down",
            "x : word",
            "ones(x) <= 16 & (ones(x) == 16) == (x == 0xFFFF)",
            "",
        ),
        (
            "variable_bound",
            "x : bits(4)",
            "{ var s : int = 0; foreach (i from 1 to unsigned(x)) s = s + i; s <= 120 }",
            "",
        ),
        (
            "recursive",
            "n : bits(2)",
            "factorial(unsigned(n)) <= 6",
            "",
        ),
        (
            "far_shift",
            "d : word",
            "sail_arith_shiftright(0xFFFF, unsigned(d)) == 0xFFFF",
            "",
        ),
        (
            "modulus",
            "a : bits(4), b : bits(4)",
            "if b == 0x0 then true else emod_int(signed(a), signed(b)) >= 0",
            "",
        ),
        (
            "wide",
            "x : bits(128), y : bits(80)",
            "x + 1 != x & (y @ x)[127 .. 0] == x",
            "",
        ),
        (
            "instructions",
            "i : instruction",
            "decode_hack(encdec(i)) == i",
            "",
        ),
        (
            "options",
            "o : option(bits(3))",
            "is_some(o) == (o != None())",
            "",
        ),
        (
            "mappings",
            "c : color",
            "code(code(c)) == c & num_of_color(c) < 3",
            "",
        ),
        (
            "bitfields",
            "h : bits(4)",
            "{ F[H] = h; F[Z] = 0b1; F.bits[7 .. 4] == h }",
            "",
        ),
        (
            "vectors",
            "i : bits(1)",
            "{ let old = X; X[0] = X[0]; table[unsigned(i)] != 0x0 & X == old }",
            "",
        ),
        (
            "references",
            "x : word",
            "{ let r = ref D; (*r) = x; D == x }",
            "",
        ),
        (
            "catches",
            "x : word",
            "{ let n : int = try checked(x).value catch { _ => 7 }; (n == 7) == (x == 0x0001) }",
            "",
        ),
        (
            "ignores_a_counter",
            "x : word",
            "{ Cycles = Cycles + 1; A = x; A == x }",
            "",
        ),
        (
            "assigns_undefined",
            "x : word",
            "{ var y : word = undefined; y = x; y == x }",
            "",
        ),
        (
            "prints",
            "x : word",
            r#"{ print_endline(concat_str("x = ", bits_str(x))); true }"#,
            "",
        ),
        ("primed'", "x : bit", "[x, bitone] != 0b00", ""),
    ];
    expect("pass", &Project::new(), definitions, &properties);
}

#[test]
#[ignore = "slow"]
fn false_properties_about_arithmetic_fail_with_their_only_counterexample() {
    let definitions = "
        infixl 7 <<
        overload operator << = {sail_shiftleft}
        type count = int
        val add_n : forall 'n, 'n in {8, 16}. (int('n), word, word) -> word
        function add_n(n, a, b) = sail_zero_extend(truncate(a, n) + truncate(b, n), 16)
    ";
    let properties = [
        (
            "carry",
            "a : bits(8), byte : bool",
            "{ let 'n : {8, 16} = if byte then 8 else 16; add_n(n, 0x00 @ a, 0x0001) == (0x00 @ a) + 1 }",
            "for a = 0xFF, byte = true",
        ),
        (
            "far_shift",
            "d : word",
            "unsigned(d) != 16 | (0x1 << unsigned(d)) == 0x1",
            "for d = 0x0010",
        ),
        (
            "far_slice",
            "d : bits(8)",
            "d != 0x10 | slice(0x1, unsigned(d), 1) == 0b1",
            "for d = 0x10",
        ),
        (
            "far_mask",
            "d : word",
            "{ let m : bits(4) = slice_mask(4, unsigned(d), 1); d != 0x0010 | m == 0x1 }",
            "for d = 0x0010",
        ),
        (
            "power",
            "n : bits(8)",
            "{ let p : int = 2 ^ unsigned(n); n != 0x80 | p == 0 }",
            "for n = 0x80",
        ),
        (
            "huge",
            "n : count",
            "n != 170141183460469231731687303715884105728",
            "for n = signed(0x",
        ),
    ];
    expect("fail", &Project::new(), definitions, &properties);
}

#[test]
#[ignore = "slow"]
fn a_counterexample_gives_the_registers_and_the_structured_arguments() {
    let definitions = "
        enum color = {Red, Green}
        struct cell = { n : range(-3, 9), color : color }
        register Cell : cell
        function clear_d(x : word) -> word = { D = 0x0000; x }
        function main() -> unit = ()
    ";
    let properties = [
        (
            "by_value",
            "",
            "clear_d(D) != 0x0123",
            "`by_value` is false for D = 0x0123",
        ),
        (
            "memory",
            "",
            "A != 0x6000 | read_ram(ram_address(A)) != 0x0007",
            "is false for RAM[24576] = 0x0007, A = 0x6000",
        ),
        (
            "structured",
            "o : option((bool, bits(3))), v : vector(3, bits(2))",
            "match (o, Cell.color) { (Some((true, 0b101)), Green) => Cell.n != -2 | v[1] != 0b11, _ => true }",
            "with 1 = 0b11], Cell = struct { n = -2, color = Green }",
        ),
        (
            "throws",
            "x : bits(13)",
            "{ let _ = decode_hack(if x == sail_zeros(13) then 0x8000 else 0x0000); true }",
            "x = 0b0000000000000",
        ),
    ];
    expect("fail", &Project::new(), definitions, &properties);
}

#[test]
fn a_construct_without_an_exact_translation_is_named_and_leaves_the_property_undecided() {
    let definitions = r#"
        $include <generic_equality.sail>
        $option --c-include twice.h
        val twice = pure { c: "odd_twice" } : word -> word
        function twice(x) = x + x
        val halve = pure { c: "c_halve" } : word -> word
        function through(x : word) -> word = halve(x)
        register N : int
        register Name : string = "a"
        function bump(n : int) -> int = { N = N + 1; n }
        val count_down : int -> int
        function count_down(n) = if n <= 0 then 0 else count_down(n - 1)
    "#;
    let properties = [
        (
            "bound",
            "x : word",
            "twice(x) == x + x",
            "calls `twice`, which has the C binding `odd_twice`",
        ),
        (
            "bound_below",
            "x : word",
            "through(x) == through(x)",
            "`through` calls `halve`",
        ),
        (
            "redefined",
            "x : word",
            "xor_vec(x, x) == 0x0000",
            "uses `xor_bits`",
        ),
        (
            "divides",
            "a : bits(4), b : bits(4)",
            "tdiv_int(unsigned(a), unsigned(b)) <= 15",
            "can divide by zero",
        ),
        (
            "slices",
            "d : bits(8)",
            "slice(0x0, unsigned(d), 1) == 0b0",
            "can be out of range",
        ),
        (
            "big_power",
            "x : word",
            "{ let p : int = 2 ^ unsigned(x); p > 0 }",
            "more than 1024 bits",
        ),
        (
            "any_int",
            "n : int",
            "n + 1 > n",
            "the argument `n`, which holds an integer without bounds",
        ),
        (
            "int_register",
            "",
            "{ let n = N; N = N + 1; N > n }",
            "the register `N`, which holds an integer",
        ),
        (
            "shared",
            "x : bits(2)",
            "{ N = unsigned(x); bump(N) == unsigned(x) }",
            "also one of its arguments",
        ),
        (
            "loops",
            "x : word",
            "{ var y = x; while y != 0x0000 do y = y + 1; true }",
            "more than 256 times",
        ),
        (
            "recurses",
            "x : bits(8)",
            "count_down(unsigned(x)) == 0",
            "more than 64 deep",
        ),
        (
            "lists",
            "x : word",
            "{ let l : list(word) = [|x|]; match l { h :: _ => h == x, _ => false } }",
            "a list",
        ),
        (
            "strings",
            "",
            r#"Name == "a""#,
            "the register `Name`, whose type `string`",
        ),
        (
            "takes_text",
            "s : string",
            "true",
            "a function of type `string -> bool`",
        ),
        (
            "whole_memory",
            "",
            "{ let old = RAM; RAM == old }",
            "compares two vectors",
        ),
        (
            "reads_undefined",
            "x : word",
            "{ var y : word = undefined; if x == 0x0001 then y = 0x0000; y == 0x0000 }",
            "a value that is `undefined`",
        ),
    ];
    let project = Project::new();
    let header = "#define odd_twice(x) (((x) + (x) + 1) & 0xFFFF)\n\
                  static uint64_t c_halve(uint64_t x) { return x / 2; }\n\
                  #define xor_bits or_bits\n";
    project.write("tests/sail/hack16/twice.h", header);
    expect("error", &project, definitions, &properties);
}

#[test]
fn code_that_sails_c_runs_on_shared_memory_or_on_the_result_of_a_throw_is_undecided() {
    let definitions = "
        type bytes = vector(4, bits(8))
        union either = { Wide : bits(128), Number : int }
        register N : int = 0
        register V : bytes
        function wide(x : bits(8)) -> bits(128) = sail_zero_extend(x, 128)
        function same(v : bytes) -> bytes = v
        function same_again(v : bytes) -> bytes = same(v)
        function same_union(e : either) -> either = e
        function bump(n : int) -> int = { N = N + 1; n + N }
        function clear(v : bytes) -> bytes = { V[0] = 0x00; v }
        function refuse(x : bits(8)) -> bits(8) = if x != 0x00 then throw HackIllegalInstruction(0x0000) else x
    ";
    let (x, shared, thrown) = ("x : bits(8)", "overwrites a variable", "a call that threw");
    let properties = [
        (
            "keeps",
            "c : bool",
            "{ RAM[0] = 0x0005; RAM = if c then [RAM with 1 = A] else RAM; RAM[0] == 0x0005 }",
            shared,
        ),
        ("itself", x, "{ V[0] = x; V = V; V[0] == x }", shared),
        (
            "nested",
            x,
            "{ var v : bytes = vector_init(4, x); v = same_again(v); v[0] == x }",
            shared,
        ),
        (
            "unions",
            x,
            "{ var e = Wide(wide(x)); e = same_union(e); match e { Wide(y) => y == wide(x), _ => false } }",
            shared,
        ),
        (
            "integer",
            x,
            "{ N = unsigned(x); N = bump(N); N == 2 * unsigned(x) + 1 }",
            shared,
        ),
        (
            "register_vector",
            x,
            "{ V[0] = x; V = clear(V); V[0] == x }",
            shared,
        ),
        (
            "last_operand",
            x,
            "{ var y = wide(x); y = [wide(0x00) with 127 .. 0 = y]; y == wide(x) }",
            shared,
        ),
        (
            "shifts",
            x,
            "{ var y = 0x8 @ wide(x); y = sail_arith_shiftright(y, 1); y[131] == bitone }",
            shared,
        ),
        (
            "caught",
            x,
            "{ var y = 0x07; try { y = refuse(x) } catch { _ => () }; y == 0x07 | x == 0x00 }",
            thrown,
        ),
        (
            "junk",
            x,
            "{ var y = 0x07; try { y = refuse(x) } catch { _ => () }; y == 0xDE | x == 0x00 }",
            thrown,
        ),
    ];
    expect("error", &Project::new(), definitions, &properties);
}

#[test]
#[ignore = "slow"]
fn an_argument_has_every_value_of_its_type_and_no_other() {
    let inside = [
        ("sum", "x : range(-2, 2 + 3)", "-2 <= x & x <= 5", ""),
        ("product", "x : range(0, 2 * 3 - 1)", "x <= 5", ""),
        ("power", "x : range(0, 2 ^ 3)", "x <= 8", ""),
        ("set", "x : {3, 8}", "x == 3 | x == 8", ""),
        ("single", "x : int(7)", "x == 7", ""),
    ];
    expect("pass", &Project::new(), "", &inside);
    let ends = [
        ("low", "x : range(-2, 2 + 3)", "x != -2", "x = -2"),
        ("sum", "x : range(-2, 2 + 3)", "x != 5", "x = 5"),
        ("product", "x : range(0, 2 * 3 - 1)", "x != 5", "x = 5"),
        ("power", "x : range(0, 2 ^ 3)", "x != 8", "x = 8"),
        ("set", "x : {3, 8}", "x != 8", "x = 8"),
        ("natural", "x : nat", "x != 0", "x = 0"),
    ];
    expect("fail", &Project::new(), "", &ends);
}

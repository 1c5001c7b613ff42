//! The prover against the C: random properties are decided by running every input, and the prover must never disagree.

use super::generator;
use crate::support::{Project, Report, rig};

/// An input is a number of 7 bits, made of the argument `c`, the register `R` and the argument `a`.
const INPUTS: usize = 128;

/// Converts between the number of an input and the input itself.
const NUMBERING: &str = "
function set_up(input : int) -> (bits(3), bool) = {
  R = get_slice_int(3, input, 3);
  (get_slice_int(3, input, 0), input >= 64)
}
function input_number(a : bits(3), c : bool) -> range(0, 127) = unsigned((if c then 0b1 else 0b0) @ R @ a)
";

/// A property about one generated function, and whether running the function on every input showed it to be true.
struct Claim {
    function: usize,
    body: String,
    holds: bool,
}

#[derive(Debug, Default)]
struct Counts {
    passed: usize,
    failed: usize,
    undecided: usize,
}

fn test_file(project: &Project, name: &str, text: &str) -> Report {
    let path = format!("tests/sail/hack16/{name}.sail");
    project.write(
        &path,
        format!("{}{NUMBERING}{text}", generator::DEFINITIONS),
    );
    project.json(&["test", "--timeout", "600", &path])
}

/// Runs each function on every input, as a conformance test. Each result is two hexadecimal digits.
fn run_in_c(project: &Project, functions: &[String]) -> Vec<Vec<String>> {
    let mut text =
        functions.concat() + "function main() -> unit = {\n  var results : string = \"\";\n";
    for number in 0..functions.len() {
        text += &format!(
            "  foreach (input from 0 to 127) {{\n\
                 let (a, c) = set_up(input);\n\
                 results = concat_str(results, bits_str(f{number}(a, c)))\n\
               }};\n"
        );
    }
    // The message of a failed assertion is how the results get into the report.
    let report = test_file(project, "run", &(text + "  assert(false, results)\n}\n"));
    let event = report.verdict("hack16/sail/run");
    let results: Vec<_> = event["message"]
        .as_str()
        .unwrap()
        .split("0x")
        .skip(1)
        .map(str::to_owned)
        .collect();
    assert_eq!(results.len(), functions.len() * INPUTS, "{event}");
    results.chunks(INPUTS).map(<[String]>::to_vec).collect()
}

/// The claim that a function gives the results in `table`, when it really gives `results`.
fn table_claim(function: usize, table: &[String], results: &[String]) -> Claim {
    let digits: String = table.iter().rev().map(String::as_str).collect();
    let body = format!(
        "{{ let at = input_number(a, c); f{function}(a, c) == slice(0x{digits}, 8 * at, 8) }}"
    );
    Claim {
        function,
        body,
        holds: table == results,
    }
}

fn prove(
    project: &Project,
    name: &str,
    functions: &[String],
    claims: &[Claim],
    counts: &mut Counts,
) {
    let mut text = String::new();
    for Claim { function, body, .. } in claims {
        text += &functions[*function];
        text += &format!(
            "$property\nfunction claim{function}(a : bits(3), c : bool) -> bool = {body}\n"
        );
    }
    let report = test_file(project, name, &text);
    for Claim {
        function,
        body,
        holds,
    } in claims
    {
        let event = report.verdict(&format!("hack16/sail/{name}#claim{function}"));
        let message = event["message"].as_str().unwrap_or_default();
        match event["verdict"].as_str().unwrap() {
            "pass" if *holds => counts.passed += 1,
            "fail" if !holds => counts.failed += 1,
            // A counterexample that the replay rejects means that the translation is wrong.
            "error" if message.contains("is undecided") && !message.contains("confirmed") => {
                println!("{message}\n{}", functions[*function]);
                counts.undecided += 1;
            }
            _ => panic!(
                "{}{body}\nis {holds} in C, but the prover says {event}",
                functions[*function]
            ),
        }
    }
}

fn one_round(rng: &mut fastrand::Rng, count: usize, depth: u32, counts: &mut Counts) {
    let project = Project::new();
    let first_turn = rng.usize(..1000);
    let mut functions = Vec::new();
    for number in 0..count {
        let body = generator::byte(rng, first_turn + number, depth);
        functions.push(format!(
            "function f{number}(a : bits(3), c : bool) -> bits(8) = {{ V = [0x1, 0x5, 0xA, 0xF]; {body} }}\n"
        ));
    }
    let results = run_in_c(&project, &functions);

    // A random claim is nearly always false on many inputs, which would hide a wrong translation. The claim that a
    // function equals the table of its results can be proved only if the translation is right on every input.
    let exact: Vec<_> = (0..count)
        .map(|function| table_claim(function, &results[function], &results[function]))
        .collect();
    prove(&project, "exact", &functions, &exact, counts);

    let altered = rng.usize(..count);
    let mut table = results[altered].clone();
    let entry = &mut table[rng.usize(..INPUTS)];
    *entry = format!(
        "{:02X}",
        u8::from_str_radix(entry, 16).unwrap() ^ (1 << rng.u8(..8))
    );
    let other = (altered + 1) % count;
    let avoided = format!("{:02X}", rng.u8(..));
    let doubtful = [
        table_claim(altered, &table, &results[altered]),
        Claim {
            function: other,
            body: format!("f{other}(a, c) != 0x{avoided}"),
            holds: !results[other].contains(&avoided),
        },
    ];
    prove(&project, "doubtful", &functions, &doubtful, counts);
}

/// The first round has each template once. With `HACKBUILD_TEST_LONG` set, more rounds nest the templates.
#[test]
#[ignore = "slow"]
fn the_prover_never_disagrees_with_running_every_input() {
    let mut rounds = vec![(generator::TEMPLATES, 0)];
    if std::env::var_os("HACKBUILD_TEST_LONG").is_some() {
        // Sail takes long over nested expressions, so these rounds have few functions each.
        rounds.extend([(7, 1), (7, 1), (3, 2), (7, 1), (3, 2)]);
    }
    let mut rng = rig::seeded();
    let mut counts = Counts::default();
    for &(functions, depth) in &rounds {
        one_round(&mut rng, functions, depth, &mut counts);
        println!("{counts:?}");
    }
    assert!(
        counts.failed >= rounds.len() && counts.undecided * 20 <= counts.passed,
        "{counts:?}"
    );
}

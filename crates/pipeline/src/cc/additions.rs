//! The code that hackbuild adds to Sail's C before compiling a driver or a runner.

use super::generated::{GeneratedC, Register};
use super::own_c::OwnC;

/// Returns the C with calls of the hooks that `sail/harness/model_failure.h` defines.
pub fn with_hooks(c: &GeneratedC, own: &OwnC) -> String {
    let mut hooks: Vec<_> = own
        .calls
        .iter()
        .map(|&statement| (statement, "hackbuild_before_own_c();"))
        .collect();
    // A recursive function can overflow the stack.
    for function in c.reached_from("zhack_step") {
        if c.reached_from(function).contains(function) {
            hooks.push((
                c.functions[function].start + "{".len(),
                "hackbuild_store_registers();",
            ));
        }
    }
    hooks.sort_unstable();

    let mut text = String::with_capacity(c.text.len());
    let mut copied = 0;
    for (offset, hook) in hooks {
        text.extend([&c.text[copied..offset], hook]);
        copied = offset;
    }
    text += &c.text[copied..];
    text.replacen(
        "  zmain(UNIT);",
        "  zmain(UNIT); hackbuild_after_main();",
        1,
    )
}

/// Defines the two functions with which `sail/harness/cpu/idle.sail` tells whether a loop has changed
/// any register of the model. Only the generated C has the full list of those registers, with their
/// types.
pub fn state_comparison(c: &GeneratedC) -> String {
    let mut registers = c.registers();
    registers.retain(|register| {
        !register.name.starts_with("zrunner_") && !register.name.starts_with("zdriver_")
    });
    // If Sail has not listed its registers in the expected way, no state counts as unchanged.
    let is_listed = registers.iter().any(|register| register.name == "zPC");
    registers.push(Register {
        name: "hackbuild_own_c_calls",
        c_type: "uint64_t",
    });

    let (mut declarations, mut saves, mut comparisons) =
        (String::new(), String::new(), String::new());
    for Register { name, c_type } in registers {
        let saved = format!("runner_saved_{name}");
        let type_name = c_type.trim_start_matches("struct ");
        declarations += &format!("static {c_type} {saved};\n");
        if is_vector_of_words(type_name) {
            // Sail's own functions work on one element at a time, which would take most of a short
            // run's time.
            let bytes = format!("{name}.len * sizeof *{name}.data");
            saves += &format!(
                "  {saved}.data = sail_malloc({bytes});\n  memcpy({saved}.data, {name}.data, {bytes});\n"
            );
            comparisons +=
                &format!("  is_same = is_same && !memcmp({saved}.data, {name}.data, {bytes});\n");
            comparisons += &format!("  sail_free({saved}.data);\n");
        } else if c.code.contains(&format!("CREATE({type_name})(&{name})")) {
            saves += &format!(
                "  CREATE({type_name})(&{saved});\n  COPY({type_name})(&{saved}, {name});\n"
            );
            comparisons +=
                &format!("  is_same = is_same && EQUAL({type_name})({saved}, {name});\n");
            comparisons += &format!("  KILL({type_name})(&{saved});\n");
        } else {
            saves += &format!("  {saved} = {name};\n");
            let has_fields =
                c_type == "sbits" || (c_type.starts_with("struct ") && !c_type.ends_with('*'));
            if has_fields {
                comparisons +=
                    &format!("  is_same = is_same && EQUAL({type_name})({saved}, {name});\n");
            } else {
                comparisons += &format!("  is_same = is_same && {saved} == {name};\n");
            }
        }
    }
    format!(
        "\n{declarations}\n\
         static unit runner_save_state(unit ignored) {{\n{saves}  return UNIT;\n}}\n\n\
         static bool runner_is_in_saved_state(unit ignored) {{\n  bool is_same = {is_listed};\n{comparisons}  \
         return is_same;\n}}\n"
    )
}

/// Whether this is Sail's C name for a vector of bit vectors that each fit in a machine word, such
/// as the RAM.
fn is_vector_of_words(type_name: &str) -> bool {
    let width = type_name
        .strip_prefix("zz5vecz8z5bv")
        .and_then(|rest| rest.strip_suffix("z9"));
    width.is_some_and(|width| width.parse::<u32>().is_ok_and(|width| width <= 64))
}

/// Returns a source file that marks one end of the program's variables for
/// `sail/harness/hackbuild_runner.h`. The linker lays out each section in the order of its input
/// files, so the two markers enclose whatever is linked between them.
pub fn variables_marker(name: &str) -> String {
    format!(
        "static char initialised = 1, zeroed;\n\
         __attribute__((externally_visible)) char {name}_global;\n\
         __attribute__((externally_visible)) char *const {name}[] = {{&initialised, &zeroed, &{name}_global}};\n"
    )
}

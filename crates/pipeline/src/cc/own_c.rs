//! Finds a model's *own C*: whatever its generated C uses besides Sail's arithmetic and the bundled
//! bindings.
//!
//! hackbuild cannot tell what such C keeps or reads. So the runner resets it for each run, a loop
//! that calls it is not taken to be idle, and the runs of the model are not cached.

use std::collections::{BTreeSet, HashSet};

use hackbuild_engine::digest::Blob;
use hackbuild_formats::bundled::BundledSail;

use super::generated::{GeneratedC, identifiers, without_comments_and_strings};

const BUNDLED_HEADER: &str = "hack_memory.h";
const BUNDLED_BINDINGS: [&str; 2] = ["hack_index", "hack_write_ram"];

/// This directive, and `$c_in_main_post`, make Sail copy a line of C into the `main` function.
const INLINE_C_DIRECTIVE: &str = "$c_in_main";

/// The functions of `sail.h` whose results do not follow from their arguments.
const UNPREDICTABLE: [&str; 2] = ["get_time_ns", "random_real"];

/// The names that generated functions call besides each other and the functions of `sail.h`.
const HARMLESS: [&str; 10] = [
    "if",
    "sizeof",
    "INT64_C",
    "UINT64_C",
    "setup_rts",
    "sail_assert",
    "sail_exit",
    "sail_match_failure",
    "sail_function_entry",
    "sail_set_coverage_file",
];
const HARMLESS_PREFIXES: [&str; 3] = ["mpz_", "sail_branch_", "runner_"];

pub struct OwnC {
    /// The offset in the generated C of each statement that calls the model's own C.
    pub calls: BTreeSet<usize>,
    /// Whether a header has code that the bundled header lacks, or a Sail source has inline C. Such
    /// code can run without being called from Sail.
    has_other_code: bool,
}

impl OwnC {
    /// `c` was generated from the Sail files `sources`, which include the C `headers`. `runtime` is
    /// the text of Sail's `sail.h`.
    pub fn find(
        c: &GeneratedC,
        sources: &[&Blob],
        headers: &[String],
        runtime: &str,
        sail: BundledSail,
    ) -> Self {
        let headers: Vec<_> = headers
            .iter()
            .map(|header| without_comments_and_strings(header))
            .collect();
        let bundled = without_comments_and_strings(sail.text(BUNDLED_HEADER));
        let runtime = without_comments_and_strings(runtime);
        let mut harmless: HashSet<_> = identifiers(&runtime)
            .filter(|name| !UNPREDICTABLE.contains(name))
            .collect();
        harmless.extend(HARMLESS);
        for binding in BUNDLED_BINDINGS {
            if lines_naming(binding, &headers.join("\n")) == lines_naming(binding, &bundled) {
                harmless.insert(binding);
            }
        }

        let mut calls = BTreeSet::new();
        for function in c.functions.keys() {
            // The other functions are Sail's helpers for types, and its `main`.
            if !function.starts_with('z')
                && !function.starts_with("create_letbind")
                && function != "model_init"
            {
                continue;
            }
            for call in c.calls_in(function) {
                let is_harmless = harmless.contains(call.name)
                    || c.functions.contains_key(call.name)
                    || HARMLESS_PREFIXES
                        .iter()
                        .any(|prefix| call.name.starts_with(prefix));
                if !is_harmless {
                    calls.insert(call.statement.start);
                }
            }
        }
        let has_own_header = headers
            .iter()
            .any(|header| !header.split_whitespace().eq(bundled.split_whitespace()));
        let has_inline_c = sources
            .iter()
            .any(|source| source.text().contains(INLINE_C_DIRECTIVE));
        Self {
            calls,
            has_other_code: has_own_header || has_inline_c,
        }
    }

    pub fn is_present(&self) -> bool {
        self.has_other_code || !self.calls.is_empty()
    }
}

fn lines_naming<'a>(name: &str, code: &'a str) -> Vec<&'a str> {
    code.lines()
        .filter(|line| identifiers(line).any(|word| word == name))
        .map(str::trim)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(statement: &str, header: &str) -> (usize, bool) {
        let text = format!("unit zhack_step(unit z1)\n{{\n  {statement};\n}}\n");
        let own = OwnC::find(
            &GeneratedC::read(&text),
            &[],
            &[header.into()],
            "void add_bits(); void get_time_ns();",
            crate::TEST_SAIL,
        );
        (own.calls.len(), own.is_present())
    }

    #[test]
    fn only_the_runtimes_arithmetic_and_the_unchanged_bundled_bindings_are_trusted() {
        let bundled = crate::TEST_SAIL.text(BUNDLED_HEADER);
        let commented = format!("{bundled}// hack_index is fast\n");
        assert_eq!(
            find("add_bits(&z2, hack_index(zPC))", &commented),
            (0, false)
        );
        assert_eq!(
            find("z2 = hack_index(zPC)", &format!("{bundled}static int n;\n")),
            (0, true)
        );
        assert_eq!(
            find(
                "z2 = hack_index(zPC)",
                &bundled.replace("(int64_t)", "n++, (int64_t)")
            ),
            (1, true)
        );
        assert_eq!(find("z2 = getchar(UNIT)", bundled), (1, true));
        assert_eq!(find("get_time_ns(&z2, UNIT)", bundled), (1, true));
    }

    #[test]
    fn inline_c_in_a_sail_source_is_own_c() {
        let is_present = |source: &str| {
            let c = GeneratedC::read("");
            OwnC::find(&c, &[&Blob::new(source)], &[], "", crate::TEST_SAIL).is_present()
        };
        assert!(!is_present("register A : word\n"));
        assert!(is_present("$c_in_main srand(time(0));\n"));
        assert!(is_present("$c_in_main_post retcode = getchar();\n"));
    }
}

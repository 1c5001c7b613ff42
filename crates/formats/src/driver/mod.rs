//! Generates a *driver*: the Sail program that loads one image, runs it on a model, and checks its
//! assertions.

use std::collections::BTreeMap;

use super::ending;
use super::image::LoadedHack;
use super::manifest::{Assertion, Comments, Op, Reading, Target};
use super::profile::Profile;
use crate::bundled::BundledSail;
use crate::text::printable;

/// The largest number of statements in a generated function. Sail's time and memory grow with the
/// square of a function's length.
const ITEMS_PER_FUNCTION: usize = 64;

/// An image with up to this many words gets one readable line for each word. A larger image is
/// stored in rows of hexadecimal digits, which cost Sail and the C compiler almost nothing.
const LISTED_WORDS: usize = 1024;
const ROW_WORDS: usize = 256;

/// With up to this many HALTs, PC is compared with a constant for each. Sail's time grows faster
/// than the square of the number of constants, so more HALTs are stored in a table.
const COMPARED_HALTS: usize = 64;

/// The table of HALTs has one bit for each address, and this many bits in each row.
const ROW_BITS: u16 = 64;

/// Returns the driver for `image`. The levels differ only in their comments. Under
/// `Comments::None`, the driver does not depend on any comment in the source.
pub fn generate(image: &LoadedHack, level: Comments, sail: BundledSail) -> String {
    let mut driver = Driver {
        image,
        level,
        text: String::new(),
    };
    driver.constants();
    driver.loader();
    driver.conditions();
    for line in sail
        .run_loop()
        .lines()
        .filter(|line| level != Comments::None || !line.trim_start().starts_with("//"))
    {
        driver.line(line);
    }
    driver.assertions();
    driver.main();
    driver.text
}

/// Returns the text of a Sail project file that adds `files` to a model.
pub fn project(profile: Profile, files: &[&str]) -> String {
    let quoted = |file: &&str| {
        format!(
            "\"{}\"",
            file.replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('\n', r"\n")
        )
    };
    let files = files.iter().map(quoted).collect::<Vec<_>>().join(", ");
    format!("hackbuild_driver {{\n  requires {profile}_profile\n  files {files}\n}}\n")
}

/// Returns the names of the functions that load the image or check the assertions. These functions
/// run only once, so optimising them would waste time.
pub fn loader_functions(image: &LoadedHack) -> Vec<String> {
    let mut names = Vec::new();
    let mut add = |root, statements| {
        split(root, vec![String::new(); statements], &mut |name, _| {
            names.push(name.into())
        })
    };
    let stores = if is_packed(image) {
        image.words.len().div_ceil(ROW_WORDS)
    } else {
        image.words.len()
    };
    add("load_program", stores + halt_table(image).len());
    add("driver_assertions", image.manifest.assertions.len());
    names
}

fn is_packed(image: &LoadedHack) -> bool {
    image.words.len() > LISTED_WORDS
}

fn has_halt_table(image: &LoadedHack) -> bool {
    image.manifest.halts.len() > COMPARED_HALTS
}

/// Returns the nonzero rows of the table of HALTs, by row number.
fn halt_table(image: &LoadedHack) -> BTreeMap<u16, u64> {
    let mut rows = BTreeMap::new();
    if has_halt_table(image) {
        for address in &image.manifest.halts {
            *rows.entry(address / ROW_BITS).or_default() |= 1 << (address % ROW_BITS);
        }
    }
    rows
}

/// Splits `items` into a tree of short functions that runs them in order. Calls `define` for each
/// function, and for `root` last.
fn split(root: &str, mut items: Vec<String>, define: &mut dyn FnMut(&str, &[String])) {
    let mut parts = 0;
    while items.len() > ITEMS_PER_FUNCTION {
        let part = |items| {
            let name = format!("{root}_{parts}");
            parts += 1;
            define(&name, items);
            format!("{name}();")
        };
        items = items.chunks(ITEMS_PER_FUNCTION).map(part).collect();
    }
    define(root, &items);
}

struct Driver<'a> {
    image: &'a LoadedHack,
    level: Comments,
    text: String,
}

impl Driver<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    /// Writes a comment unless comments are turned off.
    fn summary(&mut self, comment: &str) {
        if self.level != Comments::None {
            self.line(&format!("// {}", printable(comment)));
        }
    }

    /// Writes a comment that appears only under `Comments::Full`.
    fn full(&mut self, comment: &str) {
        if self.level == Comments::Full {
            self.summary(comment);
        }
    }

    fn procedure(&mut self, name: &str, statements: Vec<String>) {
        let mut define = |name: &str, statements: &[String]| {
            let body = if statements.is_empty() {
                "()".to_owned()
            } else {
                statements.join("\n  ")
            };
            self.line(&format!("function {name}() -> unit = {{\n  {body}\n}}\n"));
        };
        split(name, statements, &mut define);
    }

    fn constants(&mut self) {
        let manifest = &self.image.manifest;
        self.summary(&format!(
            "Generated by hackbuild for {} from {}.",
            manifest.profile, manifest.source
        ));
        if let Some(description) = &manifest.description {
            self.summary(description);
        }
        self.line("");
        let words = self.image.words.len();
        let steps = manifest.max_steps;
        self.summary(&format!("{words} words, and at most {steps} steps."));
        self.line(&format!("let loaded_rom_words : bits(16) = 0x{words:04X}"));
        self.line(&format!(
            "let driver_max_steps : bits(64) = get_slice_int(64, {steps}, 0)"
        ));
        if has_halt_table(self.image) {
            self.summary("So many constants would take Sail minutes. The run reads the table below them instead.");
            self.line("$ifdef NAME_EVERY_HALT");
            self.halt_names();
            self.line("$endif");
            self.summary("A bit for each address, set where there is a HALT.");
            self.line("register driver_halts : vector(512, bits(64)) = vector_init(512, 0x0000000000000000)");
        } else {
            self.halt_names();
        }
        self.line("");
    }

    fn halt_names(&mut self) {
        for (n, address) in self.image.manifest.halts.iter().enumerate() {
            self.line(&format!(
                "let lowered_halt_{n} : program_counter = 0b{address:015b}"
            ));
        }
    }

    fn loader(&mut self) {
        let mut stores = if is_packed(self.image) {
            self.packed_words()
        } else {
            self.listed_words()
        };
        let rows = halt_table(self.image).into_iter();
        stores.extend(rows.map(|(row, bits)| format!("driver_halts[{row}] = 0x{bits:016X};")));
        self.procedure("load_program", stores);
    }

    fn listed_words(&self) -> Vec<String> {
        let width = self.image.manifest.profile.word_bits() as usize;
        let store = |(address, (word, comment)): (usize, (&u32, &Option<String>))| {
            let store = format!("ROM[{address}] = 0b{word:0width$b};");
            match comment.as_ref().filter(|_| self.level != Comments::None) {
                Some(comment) => format!("{store} // {}", printable(comment)),
                None => store,
            }
        };
        self.image
            .words
            .iter()
            .zip(&self.image.comments)
            .enumerate()
            .map(store)
            .collect()
    }

    /// Returns the statements that load the image in rows, and writes the function that they call.
    fn packed_words(&mut self) -> Vec<String> {
        let bits = self.image.manifest.profile.word_bits() as usize;
        self.summary(
            "Stores `count` words from `first` on. The image has each word with its source line.",
        );
        self.line(&format!(
            "val driver_hex = pure \"parse_hex_bits\" : (int, string) -> bits({row_bits})\n\
             function driver_load(first : int, count : int, digits : string) -> unit = {{\n  \
               let row : int = unsigned(driver_hex({row_bits}, digits));\n  \
               foreach (n from 1 to count) {{\n    \
                 let at : bits(15) = get_slice_int(15, sub_int(add_int(first, count), n), 0);\n    \
                 ROM[unsigned(at)] = get_slice_int({bits}, row, mult_int(sub_int(n, 1), {bits}))\n  \
               }}\n\
             }}\n",
            row_bits = ROW_WORDS * bits
        ));
        let load = |(row, words): (usize, &[u32])| {
            let digits: String = words
                .iter()
                .map(|word| format!("{word:0width$X}", width = bits / 4))
                .collect();
            format!(
                "driver_load({}, {}, \"0x{digits}\");",
                row * ROW_WORDS,
                words.len()
            )
        };
        self.image
            .words
            .chunks(ROW_WORDS)
            .enumerate()
            .map(load)
            .collect()
    }

    fn halted(&mut self) {
        if has_halt_table(self.image) {
            self.line(
                "val driver_row = pure { c: \"fast_unsigned\" } : bits(9) -> range(0, 511)\n\
                 function driver_row(x) = unsigned(x)\n\
                 val driver_column = pure { c: \"fast_unsigned\" } : bits(6) -> range(0, 63)\n\
                 function driver_column(x) = unsigned(x)\n\
                 function driver_halted(pc : program_counter) -> bool =\n  \
                   driver_halts[driver_row(pc[14 .. 6])][driver_column(pc[5 .. 0])] == bitone",
            );
        } else {
            // This uses `if` because Sail takes minutes to check a long chain of the overloaded
            // operator `|`.
            let test = |n| format!("if pc == lowered_halt_{n} then true else\n  ");
            let tests: String = (0..self.image.manifest.halts.len()).map(test).collect();
            self.line(&format!(
                "function driver_halted(pc : program_counter) -> bool =\n  {tests}false"
            ));
        }
    }

    fn conditions(&mut self) {
        self.halted();
        self.line("");
        self.line(
            "function driver_inside(pc : program_counter) -> bool = driver_index(0b0 @ pc) < driver_index(loaded_rom_words)\n\n\
             function execution_should_continue(pc : program_counter, steps : bits(64)) -> bool =\n  \
               not_bool(driver_halted(pc)) & driver_inside(pc) & steps != driver_max_steps\n",
        );
    }

    fn assertions(&mut self) {
        let manifest = &self.image.manifest;
        let explain = self.level == Comments::Full;
        let check = |assertion: &Assertion| {
            let how = match assertion.reading {
                Reading::Bits => "compares bits",
                Reading::Signed => "reads its target as two's complement",
                Reading::Unsigned => "reads its target as a number that is not negative",
            };
            let comment = if explain {
                format!("// The assertion on line {} {how}.\n  ", assertion.line)
            } else {
                "".into()
            };
            comment + &check(assertion, manifest.profile)
        };
        self.line("");
        self.full(
            "Each assertion is checked once, on the final state, wherever it stands in the source.",
        );
        self.procedure(
            "driver_assertions",
            manifest.assertions.iter().map(check).collect(),
        );
    }

    fn main(&mut self) {
        let manifest = &self.image.manifest;
        let at_limit = ending::at_limit(manifest).unwrap_or_default();
        let success = ending::success(manifest);
        self.full(&format!("Prints `{success}` or what failed, then A, D, PC and R0 to R7. That text is for people."));
        self.full(
            "The verdict is the exit status, 0 or 1, together with the record on standard error.",
        );
        self.line(&format!(
            "function main() -> unit = {{\n  \
               load_program();\n  \
               driver_run();\n  \
               if driver_completed(driver_halted(PC), driver_inside(PC), \"{at_limit}\")\n  \
               then driver_assertions();\n  \
               driver_end_record(\"{success}\")\n\
             }}"
        ));
    }
}

fn check(assertion: &Assertion, profile: Profile) -> String {
    let bits = profile.word_bits() as usize;
    let target = match assertion.target {
        Target::A => "A".to_owned(),
        Target::D => "D".to_owned(),
        Target::Pc => format!("0b{} @ PC", "0".repeat(bits - 15)),
        Target::Ram(address) => format!("driver_ram({address})"),
        Target::Range(..) => "driver_cell(at)".to_owned(),
    };
    let read = if assertion.reading == Reading::Signed {
        "driver_signed"
    } else {
        "driver_unsigned"
    };
    let ordered = |function| format!("{function}({read}({target}), {})", assertion.value);
    let holds = match assertion.op {
        Op::Eq | Op::Ne if assertion.target == Target::Pc => {
            format!("PC {} 0b{:015b}", assertion.op.symbol(), assertion.value)
        }
        Op::Eq | Op::Ne => format!(
            "{target} {} {}",
            assertion.op.symbol(),
            profile.hex(assertion.value as u32)
        ),
        Op::Lt => ordered("driver_less"),
        Op::Le => ordered("driver_at_most"),
        Op::Gt => ordered("driver_greater"),
        Op::Ge => ordered("driver_at_least"),
    };
    let check = format!(
        "driver_check({holds}, {target}, \"{}\")",
        ending::plain_ascii(&assertion.failure(profile))
    );
    // A range is checked up to the first cell that fails, and the record gives that cell's address.
    let Target::Range(first, last) = assertion.target else {
        return check + ";";
    };
    format!(
        "{{ var at : bits(15) = 0b{first:015b}; while at != 0b{last:015b} & {holds} do at = at + 0b000000000000001; \
         prerr_bits(\"at \", at); {check} }};"
    )
}

#[cfg(test)]
mod tests;

//! How much input is too much. Each limit is far above anything real; below them, time and memory are linear.

/// A source, an image or a script. A program that fills the ROM, with a comment on every line, is about 2 MiB.
pub const SOURCE_BYTES: usize = 16 << 20;

/// One line, since a diagnostic carries a copy of it. A manifest is exempt: `--comments none` makes it one line.
pub const LINE_BYTES: usize = 64 << 10;

/// Lines of code in a source, since the syntax tree holds them all. That is six for each word of ROM.
pub const STATEMENTS: usize = 200_000;

/// Errors, or warnings, shown for one file. More than this means the wrong file, not that many mistakes.
pub const DIAGNOSTICS: usize = 100;

/// Depth of lists in a manifest. The image format fixes it.
pub const MANIFEST_NESTING: usize = 64;

/// Lists and atoms in a manifest. The image format fixes it.
pub const MANIFEST_NODES: usize = 100_000;

/// Assertions in a program. At 14 nodes each they fit `MANIFEST_NODES` even when the ROM holds nothing but HALTs.
pub const ASSERTIONS: usize = 5000;

/// An assertion's target as the source spells it, which the image repeats twice.
pub const TARGET_BYTES: usize = 64;

/// A word's comment in an image; a longer one is cut. This keeps the largest image under `SOURCE_BYTES`.
pub const WORD_COMMENT_BYTES: usize = 360;

/// A step limit or a repeat count, so that a signed 64-bit counter reaches it.
pub const STEPS: u64 = i64::MAX.cast_unsigned();

/// The longest name that gets a spelling suggestion: comparing two names costs the product of their lengths.
pub const SUGGESTED_NAME_BYTES: usize = 64;

/// Labels looked at for all the suggestions of one file together, lest many typos meet many labels.
pub const SUGGESTION_COMPARISONS: usize = 20_000;

/// Depth of `repeat` and `while` blocks, which are parsed and run by recursion. The course's scripts reach 1.
pub const SCRIPT_NESTING: usize = 64;

/// Commands and output items in a script together, since each takes far more memory parsed than written.
pub const SCRIPT_NODES: usize = 1_000_000;

/// Programs and comparison files that one script names, since all are held at once. The course's scripts name two.
pub const SCRIPT_FILES: usize = 64;

/// Items in one `output-list`. The course's longest has about ten.
pub const OUTPUT_ITEMS: usize = 250;

/// A cell of script output with its padding. `OUTPUT_ITEMS` such cells make a row that is within `LINE_BYTES`.
pub const CELL_WIDTH: usize = 256;

/// The text that a script emits. It is compared with a file, which cannot be larger either.
pub const SCRIPT_OUTPUT_BYTES: usize = SOURCE_BYTES;

/// Numbers that a script's run hands back: one for each value emitted, and three more for each row.
pub const SCRIPT_OUTPUT_VALUES: u64 = 2_000_000;

/// Steps inside a script's `while` loops, unless `--max-steps` is given. The course's longest script takes 3 million.
pub const WHILE_STEPS: u64 = 10_000_000;

/// Cases in one file, each of which is a test.
pub const CASES: usize = 1000;

/// Depth of an expression in a case, which is parsed by recursion.
pub const EXPRESSION_NESTING: usize = 64;

/// Up to this many combinations of a case's inputs are all run. Past that, `CASE_SAMPLE` of them are.
pub const CASE_COMBINATIONS: u64 = 1_000_000;
pub const CASE_SAMPLE: u64 = 100_000;

/// The cells that a case's runs set and read, all together. The runner is given them in files of 8 bytes for each.
pub const CASE_VALUES: u64 = 64_000_000;

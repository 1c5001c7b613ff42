//! The limits on the size of input. Each limit is far above any real input. Below the limits, time
//! and memory grow linearly.

/// The size of a source, an image or a script. A program that fills the ROM and has a comment on
/// every line is about 2 MiB.
pub const SOURCE_BYTES: usize = 16 << 20;

/// The length of one line, which is limited because a diagnostic holds a copy of its line. A
/// manifest is exempt, because `--comments none` writes it on one line.
pub const LINE_BYTES: usize = 64 << 10;

/// The number of lines of code in a source, all of which the syntax tree holds. This allows six
/// lines for each word of ROM.
pub const STATEMENTS: usize = 200_000;

/// The number of errors, or of warnings, that are shown for one file. A file with more is probably
/// the wrong file.
pub const DIAGNOSTICS: usize = 100;

/// The nesting depth of the lists in a manifest. The image format specifies this value.
pub const MANIFEST_NESTING: usize = 64;

/// The number of lists and atoms in a manifest. The image format specifies this value.
pub const MANIFEST_NODES: usize = 100_000;

/// The number of assertions in a program. At 14 nodes each, they fit in `MANIFEST_NODES` even if
/// the ROM is full of HALTs.
pub const ASSERTIONS: usize = 5000;

/// The length of an assertion's target as the source spells it. The image repeats that spelling
/// twice.
pub const TARGET_BYTES: usize = 64;

/// The length of a word's comment in an image. A longer comment is truncated, which keeps the
/// largest image below `SOURCE_BYTES`.
pub const WORD_COMMENT_BYTES: usize = 360;

/// The largest step limit or repeat count, chosen so that a signed 64-bit counter can reach it.
pub const STEPS: u64 = i64::MAX.cast_unsigned();

/// The length of the longest name that gets a spelling suggestion. Comparing two names costs the
/// product of their lengths.
pub const SUGGESTED_NAME_BYTES: usize = 64;

/// The total number of names that are compared for all the suggestions in one file. Without this
/// limit, a file with many typos and many labels would take quadratic time.
pub const SUGGESTION_COMPARISONS: usize = 20_000;

/// The nesting depth of `repeat` and `while` blocks, which are parsed and run recursively. The
/// course's scripts have a depth of 1.
pub const SCRIPT_NESTING: usize = 64;

/// The total number of commands and output items in a script. Each takes far more memory when
/// parsed than as text.
pub const SCRIPT_NODES: usize = 1_000_000;

/// The number of programs and comparison files that one script names, all of which are held in
/// memory at once. The course's scripts name two.
pub const SCRIPT_FILES: usize = 64;

/// The number of items in one `output-list`. The course's longest list has about ten.
pub const OUTPUT_ITEMS: usize = 250;

/// The width of a cell of script output, including its padding. A row of `OUTPUT_ITEMS` such cells
/// fits in `LINE_BYTES`.
pub const CELL_WIDTH: usize = 256;

/// The size of the text that a script emits. That text is compared with a file, which cannot be
/// larger than this either.
pub const SCRIPT_OUTPUT_BYTES: usize = SOURCE_BYTES;

/// The number of values that a script's run returns: one for each value emitted, and three more for
/// each row.
pub const SCRIPT_OUTPUT_VALUES: u64 = 2_000_000;

/// The number of steps inside a script's `while` loops, unless `--max-steps` is given. The course's
/// longest script takes 3 million steps.
pub const WHILE_STEPS: u64 = 10_000_000;

/// The number of cases in one file. Each case is a separate test.
pub const CASES: usize = 1000;

/// The nesting depth of an expression in a case, which is parsed recursively.
pub const EXPRESSION_NESTING: usize = 64;

/// If a case's inputs have up to this many combinations, every combination is run.
pub const CASE_COMBINATIONS: u64 = 1_000_000;
/// The size of the sample that is run if a case has more than `CASE_COMBINATIONS` combinations.
pub const CASE_SAMPLE: u64 = 100_000;

/// The total number of cells that all the runs of a case set and read. The runner exchanges them
/// through files, with 8 bytes for each.
pub const CASE_VALUES: u64 = 64_000_000;

/// The number of commands in a VM program, including labels and the library's classes. A return
/// address has to fit in a word.
pub const VM_COMMANDS: usize = 32_767;

/// The step limit of a VM program that runs without a script, unless `--max-steps` is given. Pong
/// takes about 35,000 steps for a frame.
pub const VM_STEPS: u64 = 100_000_000;

/// The number of different variables in a chip's script.
pub const SCRIPT_NAMES: usize = 4_096;

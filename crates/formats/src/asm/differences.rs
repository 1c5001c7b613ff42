//! Compares the words that another assembler produced with the words of this assembler, and reports
//! each cause of a difference once.

use super::syntax::{Form, Operand, Statement, Value};
use super::{Analysis, Binding};
use crate::diagnostic::{Diagnostic, RawDiagnostic, quoted};

/// The name, lowest bit and width of each field of a C-instruction. The bits above them are all
/// ones.
const FIELDS: [(&str, u32, u32); 4] =
    [("a", 12, 1), ("comp", 6, 6), ("dest", 3, 3), ("jump", 0, 3)];
const PREFIX_SHIFT: u32 = 13;

const MAX_CAUSES: usize = 20;

/// Identifies a group of differences that a single mistake is likely to explain.
#[derive(PartialEq)]
enum Cause {
    /// A field of a C-instruction: its name, the correct bits, and the other assembler's bits.
    Field(&'static str, u32, u32),
    /// The value of an A-instruction. The text says what kind of operand is loaded.
    Address(String),
}

/// The first word that differs for one cause, and the number of words that differ for that cause.
struct Difference {
    cause: Cause,
    address: usize,
    message: String,
    count: usize,
}

/// Returns one error for each cause, placed at the first source line that shows the cause.
/// `analysis` must have no errors.
pub fn differences(analysis: &Analysis, theirs: &[u32]) -> Vec<Diagnostic> {
    let ours = &analysis.code.words;
    if ours.len() != theirs.len() {
        return out_of_step(analysis, theirs);
    }
    let mut found = Vec::<Difference>::new();
    for address in 0..ours.len() {
        if ours[address] == theirs[address] {
            continue;
        }
        for (cause, message) in causes(analysis, address, theirs[address]) {
            if let Some(known) = found.iter_mut().find(|known| known.cause == cause) {
                known.count += 1;
            } else if found.len() < MAX_CAUSES {
                found.push(Difference {
                    cause,
                    address,
                    message,
                    count: 1,
                });
            }
        }
    }
    let mut errors = Vec::new();
    for difference in found {
        let mut message = difference.message;
        if difference.count > 1 {
            message += &format!("; {} words differ in this way", difference.count);
        }
        errors.extend(error(analysis, difference.address, message, theirs));
    }
    errors
}

/// Returns each way in which `found` differs from the correct word at `address`, with a message.
fn causes(analysis: &Analysis, address: usize, found: u32) -> Vec<(Cause, String)> {
    let right = analysis.code.words[address];
    let bits = analysis.code.manifest.profile.word_bits();
    let is_c_instruction = |word: u32| word >> (bits - 1) == 1;
    if is_c_instruction(right) != is_c_instruction(found) {
        let kind = if is_c_instruction(right) {
            "a C-instruction starts with 1"
        } else {
            "an A-instruction starts with 0"
        };
        return vec![(
            Cause::Field("first", right >> (bits - 1), 0),
            format!("the first bit is wrong: {kind}"),
        )];
    }
    if !is_c_instruction(right) {
        let (kind, subject) = match symbol(analysis, address) {
            Some((name, Binding::Label { .. })) => (
                "label".into(),
                format!("the address of the label {}", quoted(name)),
            ),
            Some((name, Binding::Variable)) => (
                "variable".into(),
                format!("the address of the variable {}", quoted(name)),
            ),
            Some((name, Binding::Predefined)) => (
                format!("({name})"),
                format!("the address of {}", quoted(name)),
            ),
            None => ("number".into(), "the value".into()),
        };
        return vec![(
            Cause::Address(kind),
            format!("{subject} is {found}, and should be {right}"),
        )];
    }
    let mut causes = Vec::new();
    for (name, shift, width) in [("leading", PREFIX_SHIFT, bits - PREFIX_SHIFT)]
        .into_iter()
        .chain(FIELDS)
    {
        let [right, found] = [right, found].map(|word| word >> shift & ((1 << width) - 1));
        if right != found {
            let width = width as usize;
            let message =
                format!("the {name} field is {found:0width$b}, and should be {right:0width$b}");
            causes.push((Cause::Field(name, right, found), message));
        }
    }
    causes
}

/// Reports that the number of words is wrong. An extra or missing word shifts all later words and
/// labels, so only the place where the shift begins is reported.
fn out_of_step(analysis: &Analysis, theirs: &[u32]) -> Vec<Diagnostic> {
    let ours = &analysis.code.words;
    let bits = analysis.code.manifest.profile.word_bits();
    let is_shifted_symbol =
        |address: usize| symbol(analysis, address).is_some() && theirs[address] >> (bits - 1) == 0;
    let common = ours.len().min(theirs.len());
    let address = (0..common)
        .find(|&at| ours[at] != theirs[at] && !is_shifted_symbol(at))
        .unwrap_or(common);
    let place = match address {
        _ if address == ours.len() => "they go on past this, the last instruction",
        _ if address == theirs.len() => "they end before this instruction",
        _ => "they are out of step from here",
    };
    let message = format!(
        "the number of words is {}, and should be {}; {place}",
        theirs.len(),
        ours.len()
    );
    error(
        analysis,
        address.min(ours.len().saturating_sub(1)),
        message,
        theirs,
    )
}

fn error(analysis: &Analysis, address: usize, message: String, theirs: &[u32]) -> Vec<Diagnostic> {
    let source = analysis.tree.source;
    let at = match statement(analysis, address) {
        Some(statement) => analysis.tree.text(statement.span),
        None => &source[..0],
    };
    let mut diagnostic = RawDiagnostic::new(at, message);
    if let Some(right) = analysis.code.words.get(address)
        && let Some(found) = theirs.get(address)
        && right != found
    {
        let bits = analysis.code.manifest.profile.word_bits() as usize;
        let hint = format!("word {address} is {found:0bits$b}, and should be {right:0bits$b}");
        diagnostic = diagnostic.hint(hint);
    }
    diagnostic.into_errors(source)
}

fn statement<'a>(analysis: &'a Analysis, address: usize) -> Option<&'a Statement> {
    let line = analysis.code.map.line_of(address.try_into().ok()?)?;
    let statements = &analysis.tree.statements;
    statements.get(
        statements
            .partition_point(|statement| statement.line <= line)
            .checked_sub(1)?,
    )
}

/// Returns the symbol that the word at `address` loads, if there is one.
fn symbol<'a>(analysis: &Analysis<'a>, address: usize) -> Option<(&'a str, Binding)> {
    let Form::Load(Operand {
        span,
        value: Value::Symbol,
    }) = statement(analysis, address)?.form
    else {
        return None;
    };
    let name = analysis.tree.text(span);
    Some((name, analysis.symbols.get(name)?.1))
}

#[cfg(test)]
mod tests {
    use super::super::{Options, analyze};
    use super::*;
    use crate::profile::Profile;

    const SOURCE: &str = "@i\nM=1\n@END\nD;JGT\n@sum\nM=D+M\nD=M\n(END)\n@KBD\n@7\n";

    fn reported(change: impl Fn(&mut Vec<u32>)) -> Vec<String> {
        let options = Options::plain(Profile::COURSE);
        let analysis = analyze(SOURCE, &options).unwrap();
        let mut theirs = analysis.code.words.clone();
        change(&mut theirs);
        differences(&analysis, &theirs)
            .iter()
            .map(|error| format!("{}: {}", error.line, error.message))
            .collect()
    }

    #[test]
    fn each_cause_is_told_once_at_its_first_line() {
        assert_eq!(reported(|_| {}), [""; 0]);
        assert_eq!(
            reported(|words| [0, 4].iter().for_each(|&at| words[at] += 1)),
            [
                "1: the address of the variable `i` is 17, and should be 16; 2 words differ in this way"
            ]
        );
        assert_eq!(
            reported(|words| [5, 6].iter().for_each(|&at| words[at] &= !0x1000)),
            ["6: the a field is 0, and should be 1; 2 words differ in this way"]
        );
        assert_eq!(
            reported(|words| words[3] ^= 0x6000 | 0x40 | 0x08 | 0x02),
            [
                "4: the leading field is 100, and should be 111",
                "4: the comp field is 001101, and should be 001100",
                "4: the dest field is 001, and should be 000",
                "4: the jump field is 011, and should be 001"
            ]
        );
        assert_eq!(
            reported(|words| [2, 7, 8].iter().for_each(|&at| words[at] += 1)),
            [
                "3: the address of the label `END` is 8, and should be 7",
                "9: the address of `KBD` is 24577, and should be 24576",
                "10: the value is 8, and should be 7"
            ]
        );
    }

    #[test]
    fn a_word_too_many_is_told_where_it_is_and_not_at_the_labels_that_it_moves() {
        let label_as_word = |words: &mut Vec<u32>| {
            words.insert(7, 0xE000);
            words[2] += 1;
        };
        assert_eq!(
            reported(label_as_word),
            ["9: the number of words is 10, and should be 9; they are out of step from here"]
        );
        assert_eq!(
            reported(|words| _ = words.pop()),
            ["10: the number of words is 8, and should be 9; they end before this instruction"]
        );
        assert_eq!(reported(Vec::clear).len(), 1);
    }
}

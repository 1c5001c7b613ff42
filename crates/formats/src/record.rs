//! Parses the result record, which a driver or the runner writes at the end of a run.
//! `sail/harness/record.sail` defines the format.

use serde::{Deserialize, Serialize};

use super::profile::MEMORY_WORDS;

const BEGIN: &str = "\nhackbuild-record 1\n";
const END: &str = "hackbuild-record end\n";
/// The number of jumps that the record has room for.
const JUMPS: usize = 8;

/// The reason why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Halt,
    Limit,
    Outside,
    Illegal,
    /// A script reached its end.
    Done,
    /// During a script, the program used M while A was outside the memory map.
    Address,
    /// During a script, the program jumped while A was negative.
    Jump,
    /// A script emitted more output than the limit allows.
    Flood,
    /// The model failed a Sail assertion, had no matching pattern, or threw an unexpected
    /// exception.
    Model,
}

/// The state of the machine at the end of a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    pub stop: Stop,
    pub steps: u64,
    pub a: u32,
    pub d: u32,
    pub pc: u16,
    /// The values of R0 to R7.
    pub ram: [u32; 8],
}

/// The result of one assertion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check {
    pub holds: bool,
    pub found: u32,
    /// For an assertion about a range, the address of the cell in which `found` was found.
    pub at: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub state: State,
    /// The word that the model refused, if the run stopped at an illegal instruction.
    pub word: u32,
    /// The result of each assertion. The list is empty if the run did not get as far as checking
    /// them.
    pub checks: Vec<Check>,
    /// The source and target addresses of the most recent jumps, oldest first.
    jumps: Vec<(u16, u16)>,
}

impl Record {
    /// Finds the record in a process's standard error. Returns `None` unless a complete record is
    /// there.
    pub fn find(stderr: &str) -> Option<Self> {
        let (body, _) = stderr.rsplit_once(BEGIN)?.1.split_once(END)?;
        let fields: Vec<_> = body
            .lines()
            .filter_map(|line| line.split_once(' '))
            .collect();
        let all = |name: &str| -> Option<Vec<u64>> {
            fields
                .iter()
                .filter(|field| field.0 == name)
                .map(|field| number(field.1))
                .collect()
        };
        let one = |name| <[u64; 1]>::try_from(all(name)?).ok().map(|[value]| value);
        let stop =
            serde_json::from_value(fields.iter().find(|field| field.0 == "stop")?.1.into()).ok()?;
        let ram = <[u64; 8]>::try_from(all("R")?)
            .ok()?
            .map(|value| value as u32);
        let a = one("A")? as u32;
        let d = one("D")? as u32;
        let pc = one("PC")? as u16;
        let mut checks = Vec::new();
        let mut at = None;
        for &(name, value) in &fields {
            match name {
                "at" => at = Some(number(value)? as u16),
                "holds" | "fails" => checks.push(Check {
                    holds: name == "holds",
                    found: number(value)? as u32,
                    at: at.take(),
                }),
                _ => {}
            }
        }
        let jumps = all("jumps")?
            .into_iter()
            .flat_map(|pair| [(pair >> 32) as u32, pair as u32]);
        Some(Self {
            state: State {
                stop,
                steps: one("steps")?,
                a,
                d,
                pc,
                ram,
            },
            word: one("word")? as u32,
            checks,
            jumps: jumps.filter_map(jump).collect(),
        })
    }

    pub fn last_jump(&self) -> Option<(u16, u16)> {
        self.jumps.last().copied()
    }

    /// Returns the most recently executed addresses, oldest first.
    pub fn path(&self) -> Vec<u16> {
        let mut path = Vec::new();
        // If the record has room for more jumps, none was dropped, so the start is known too.
        if self.jumps.len() < JUMPS
            && let Some(&(source, _)) = self.jumps.first()
        {
            path.extend(up_to(0, source));
        }
        path.extend(between(&self.jumps));
        let last_target = self.jumps.last().map_or(0, |&(_, target)| target);
        path.extend(up_to(last_target, self.state.pc));
        // The instruction at PC has not been executed.
        path.pop();
        // If PC was set before the run, the run did not start at address 0. So the path is cut to
        // the number of steps.
        path.split_off(path.len().saturating_sub(self.state.steps as usize))
    }

    /// Returns the addresses of the loop in which the run ended, if some recent jump was taken
    /// twice.
    pub fn last_loop(&self) -> Option<Vec<u16>> {
        for (last, jump) in self.jumps.iter().enumerate().rev() {
            let earlier = &self.jumps[..last];
            if let Some(first) = earlier.iter().position(|other| other == jump) {
                return Some(between(&self.jumps[first..=last]).collect());
            }
        }
        None
    }
}

/// Decodes the source and target addresses of a jump from the 32 bits in which the run loop stores
/// them. Returns `None` if the bits hold no jump.
pub fn jump(bits: u32) -> Option<(u16, u16)> {
    if bits >> 31 == 0 {
        return None;
    }
    let source = (bits >> 16) as u16 & 0x7fff;
    let target = bits as u16;
    Some((source, target))
}

/// Returns the addresses that were executed in sequence between each jump and the next.
fn between(jumps: &[(u16, u16)]) -> impl Iterator<Item = u16> {
    jumps
        .windows(2)
        .flat_map(|pair| up_to(pair[0].1, pair[1].0))
}

fn up_to(first: u16, last: u16) -> impl Iterator<Item = u16> {
    let wrap = |address: u16| address % MEMORY_WORDS as u16;
    (0..=wrap(last.wrapping_sub(first))).map(move |offset| wrap(first.wrapping_add(offset)))
}

fn number(text: &str) -> Option<u64> {
    match text.split_at_checked(2)? {
        ("0x", digits) => u64::from_str_radix(digits, 16).ok(),
        ("0b", digits) => u64::from_str_radix(digits, 2).ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(pc: u16, jumps: [u64; 4]) -> String {
        let jumps: String = jumps
            .iter()
            .map(|pair| format!("jumps 0x{pair:016X}\n"))
            .collect();
        let ram = "R 0x0007\n".repeat(8);
        format!(
            "noise{BEGIN}stop limit\nsteps 0x10\nA 0xFFFF\nD 0x0002\nPC 0b{pc:015b}\nword 0x8000\n{ram}{jumps}\
             holds 0x0001\nat 0b101\nfails 0x0002\n{END}Assertion failed\n"
        )
    }

    #[test]
    fn a_whole_record_is_read_from_among_other_output() {
        let record = Record::find(&text(3, [0; 4])).unwrap();
        assert_eq!(
            record.state,
            State {
                stop: Stop::Limit,
                steps: 16,
                a: 0xffff,
                d: 2,
                pc: 3,
                ram: [7; 8]
            }
        );
        assert_eq!(
            record.checks,
            [
                Check {
                    holds: true,
                    found: 1,
                    at: None
                },
                Check {
                    holds: false,
                    found: 2,
                    at: Some(5)
                }
            ]
        );
        assert_eq!(
            (record.word, record.path(), record.last_loop()),
            (0x8000, vec![0, 1, 2], None)
        );
    }

    #[test]
    fn a_record_cut_short_or_missing_a_field_is_none() {
        let whole = text(3, [0; 4]);
        let end = whole.find(END).unwrap() + END.len();
        assert!((0..end).all(|cut| Record::find(&whole[..cut]).is_none()));
        for field in ["stop limit\n", "steps 0x10\n", "D 0x0002\n", "R 0x0007\n"] {
            assert_eq!(Record::find(&whole.replacen(field, "", 1)), None, "{field}");
        }
    }

    #[test]
    fn jumps_give_the_path_and_the_loop() {
        let record = Record::find(&text(6, [0, 0, 0x8001_0005, 0x8007_0005_8007_0005])).unwrap();
        assert_eq!(record.path(), [0, 1, 5, 6, 7, 5, 6, 7, 5]);
        assert_eq!(record.last_loop().unwrap(), [5, 6, 7]);
    }

    #[test]
    fn the_path_wraps_with_the_program_counter() {
        assert_eq!(
            Record::find(&text(1, [0, 0, 0, 0x8000_7fff]))
                .unwrap()
                .path(),
            [0, 32767, 0]
        );
    }
}

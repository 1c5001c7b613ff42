//! Encodes the fields of an instruction as a word. Decoding is left to the Sail model.

use super::profile::Profile;

/// Each computation, with its `a` bit and the six control bits of the ALU.
pub const COMPUTATIONS: [(&str, u8); 28] = [
    ("0", 0b010_1010),
    ("1", 0b011_1111),
    ("-1", 0b011_1010),
    ("D", 0b000_1100),
    ("A", 0b011_0000),
    ("M", 0b111_0000),
    ("D+A", 0b000_0010),
    ("D+M", 0b100_0010),
    ("D+1", 0b001_1111),
    ("A+1", 0b011_0111),
    ("M+1", 0b111_0111),
    ("D-1", 0b000_1110),
    ("A-1", 0b011_0010),
    ("M-1", 0b111_0010),
    ("D-A", 0b001_0011),
    ("D-M", 0b101_0011),
    ("A-D", 0b000_0111),
    ("M-D", 0b100_0111),
    ("D&A", 0b000_0000),
    ("D&M", 0b100_0000),
    ("D|A", 0b001_0101),
    ("D|M", 0b101_0101),
    ("!D", 0b000_1101),
    ("!A", 0b011_0001),
    ("!M", 0b111_0001),
    ("-D", 0b000_1111),
    ("-A", 0b011_0011),
    ("-M", 0b111_0011),
];

/// The number of low bits of a C-instruction that hold the destination and the jump.
pub const DESTINATION_AND_JUMP_BITS: u32 = 6;

/// The jumps, in the order of their encodings. The first is encoded as 1.
pub const JUMPS: [&str; 7] = ["JGT", "JEQ", "JGE", "JLT", "JNE", "JLE", "JMP"];

/// The bits of each field of a C-instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compute {
    pub computation: u8,
    pub destination: u8,
    pub jump: u8,
}

impl Compute {
    /// The instruction `0;JMP`.
    pub const GOTO: Self = Self {
        computation: COMPUTATIONS[0].1,
        destination: 0,
        jump: 0b111,
    };

    /// Returns whether the written form of the computation mentions `register`, which is `A`, `D`
    /// or `M`.
    pub fn reads(self, register: char) -> bool {
        static NAMES: [&str; 128] = {
            let mut names = [""; 128];
            let mut row = 0;
            while row < COMPUTATIONS.len() {
                names[COMPUTATIONS[row].1 as usize] = COMPUTATIONS[row].0;
                row += 1;
            }
            names
        };
        NAMES[usize::from(self.computation)]
            .bytes()
            .any(|letter| char::from(letter) == register)
    }

    pub fn writes(self, register: char) -> bool {
        let bit = match register {
            'M' => 0b001,
            'D' => 0b010,
            'A' => 0b100,
            _ => return false,
        };
        self.destination & bit != 0
    }

    pub fn always_jumps(self) -> bool {
        self.jump == Self::GOTO.jump
    }

    pub fn word(self, profile: Profile) -> u32 {
        let computation = u32::from(self.computation) << DESTINATION_AND_JUMP_BITS;
        (u32::MAX << 13 | computation | self.destination_and_jump()) & profile.word_mask()
    }

    pub fn destination_and_jump(self) -> u32 {
        u32::from(self.destination) << 3 | u32::from(self.jump)
    }
}

/// Returns the largest value that an A-instruction can hold.
pub fn largest_immediate(profile: Profile) -> u32 {
    profile.word_mask() >> 1
}

/// Returns the line of standard assembly that assembles to `word`, if there is one.
pub fn standard_spelling(word: u32, profile: Profile) -> Option<String> {
    if word <= largest_immediate(profile) {
        return Some(format!("@{word}"));
    }
    let destination = (word >> 3 & 0b111) as u8;
    let jump = (word & 0b111) as u8;
    for (name, computation) in COMPUTATIONS {
        let instruction = Compute {
            computation,
            destination,
            jump,
        };
        if instruction.word(profile) == word {
            let mut line: String = "AMD"
                .chars()
                .filter(|&register| instruction.writes(register))
                .collect();
            if !line.is_empty() {
                line.push('=');
            }
            line += name;
            if jump != 0 {
                line.extend([";", JUMPS[usize::from(jump) - 1]]);
            }
            return Some(line);
        }
    }
    None
}

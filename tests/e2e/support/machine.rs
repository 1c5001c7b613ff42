//! A Hack machine written from the specification, to hold the Sail model against.

use serde_json::{Value, json};

pub struct Machine {
    bits: u32,
    rom: Vec<u32>,
    pub ram: Vec<u32>,
    pub a: u32,
    pub d: u32,
    pub pc: usize,
    steps: u64,
}

impl Machine {
    pub fn new(bits: u32, rom: &[u32]) -> Self {
        Self {
            bits,
            rom: rom.into(),
            ram: vec![0; 32768],
            a: 0,
            d: 0,
            pc: 0,
            steps: 0,
        }
    }

    pub fn signed(&self, word: u32) -> i64 {
        i64::from(word) - (i64::from(word >> (self.bits - 1)) << self.bits)
    }

    /// Returns why it stopped, in the words of the `state` field.
    pub fn run(&mut self, halts: &[usize], limit: u64) -> &'static str {
        loop {
            if halts.contains(&self.pc) {
                return "halt";
            } else if self.pc >= self.rom.len() {
                return "outside";
            } else if self.steps == limit {
                return "limit";
            } else if !self.step() {
                return "illegal";
            }
        }
    }

    pub fn state(&self, stop: &str) -> Value {
        json!({"stop": stop, "steps": self.steps, "a": self.a, "d": self.d, "pc": self.pc, "ram": self.ram[..8]})
    }

    fn step(&mut self) -> bool {
        let (word, mask) = (self.rom[self.pc], u32::MAX >> (32 - self.bits));
        let (bit, address) = (|n: u32| word >> n & 1 == 1, self.a as usize % 32768);
        let mut next = (self.pc + 1) % 32768;
        if !bit(self.bits - 1) {
            self.a = word;
        } else if word >> 13 != mask >> 13 {
            return false;
        } else {
            let gate = |value: u32, zero, invert| {
                (if zero { 0 } else { value }) ^ (if invert { mask } else { 0 })
            };
            let x = gate(self.d, bit(11), bit(10));
            let y = gate(
                if bit(12) { self.ram[address] } else { self.a },
                bit(9),
                bit(8),
            );
            let out = gate(
                if bit(7) {
                    x.wrapping_add(y) & mask
                } else {
                    x & y
                },
                false,
                bit(6),
            );
            for (place, register) in [
                (5, &mut self.a),
                (4, &mut self.d),
                (3, &mut self.ram[address]),
            ] {
                *register = if bit(place) { out } else { *register };
            }
            if bit((1 - self.signed(out).signum()) as u32) {
                next = address;
            }
        }
        (self.pc, self.steps) = (next, self.steps + 1);
        true
    }
}

//! The inputs that a specification allows, and sequences of such inputs.

use hackbuild_formats::asm;
use hackbuild_formats::encoding::{COMPUTATIONS, DESTINATION_AND_JUMP_BITS};
use hackbuild_formats::profile::{KEYBOARD, Profile};

use super::pair::Cycle;
use crate::circuit::{Bus, Circuit, HIGH, Signal};
use crate::explain::Value;
use crate::standard::Standard;

/// The values at which carries, signs and comparisons with zero change.
const CORNERS: [u16; 8] = [0, 1, 0xFFFF, 0x7FFF, 0x8000, 0x00FF, 0xFF00, 0x0100];
/// A random sequence uses the addresses near one address for this many cycles, so that it reads what
/// it has written.
const CYCLES_NEAR_AN_ADDRESS: usize = 100;
/// The position of `instruction` among the inputs of the CPU.
const INSTRUCTION: usize = 1;
/// The position of `address` among the inputs of a RAM and of Memory.
pub(super) const ADDRESS: usize = 2;
const ANY_KEY: u16 = b'K' as u16;

pub(super) struct Stimulus {
    pub standard: &'static Standard,
}

/// Returns the upper ten bits of each C-instruction that the course documents.
fn documented() -> impl Iterator<Item = u16> {
    COMPUTATIONS
        .into_iter()
        .map(|(_, bits)| 0b111 << 7 | u16::from(bits))
}

fn instruction(source: &str) -> u16 {
    let analysis = asm::analyze(source, &asm::Options::plain(Profile::COURSE));
    analysis.expect("the instruction is valid").code.words[0] as u16
}

impl Stimulus {
    fn is(&self, name: &str) -> bool {
        self.standard.name == name
    }

    /// A cycle has a value for each input. A cycle of Memory also has the key that is held.
    pub fn has_key(&self) -> bool {
        self.is("Memory")
    }

    pub fn values(&self, cycle: &Cycle) -> Vec<Value> {
        let pins = self
            .standard
            .inputs
            .iter()
            .map(|pin| (pin.name.as_str(), pin.width));
        let value = |((name, width), &bits): ((&str, _), _)| Value {
            name: name.into(),
            width,
            bits,
        };
        pins.chain([("Keyboard[]", 16)])
            .zip(cycle)
            .map(value)
            .collect()
    }

    pub fn allows(&self, cycle: &[u16]) -> bool {
        match (self.standard.name, cycle) {
            ("CPU", &[_, word, _]) => {
                word >> 15 == 0
                    || documented().any(|known| known == word >> DESTINATION_AND_JUMP_BITS)
            }
            ("Memory", &[_, load, address, _]) => {
                address < KEYBOARD || (address == KEYBOARD && load == 0)
            }
            _ => true,
        }
    }

    /// Returns the signal that is high for the inputs that [`Self::allows`], for a chip without memory.
    pub fn allowed_signal(&self, circuit: &mut Circuit, inputs: &[Bus]) -> Signal {
        if !self.is("CPU") {
            return HIGH;
        }
        let word = &inputs[INSTRUCTION];
        let upper = &word[DESTINATION_AND_JUMP_BITS as usize..];
        let mut kinds: Bus = documented()
            .map(|known| circuit.equals(upper, known.into()))
            .collect();
        kinds.push(!word[15]);
        circuit.any(&kinds)
    }

    pub fn random(&self, count: usize, seed: u64) -> Vec<Cycle> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut near = 0;
        let mut cycles = Vec::new();
        while cycles.len() < count {
            if cycles.len() % CYCLES_NEAR_AN_ADDRESS == 0 {
                near = if random.u8(..4) == 0 {
                    KEYBOARD
                } else {
                    random.u16(..)
                };
            }
            let mut cycle = Cycle::new();
            for pin in &self.standard.inputs {
                let value = match pin.name.as_str() {
                    "address" if random.u8(..4) == 0 => near,
                    "address" => near ^ 1 << random.usize(..pin.width),
                    "reset" => (random.u8(..8) == 0).into(),
                    "instruction" if random.u8(..4) == 0 => random.u16(..1 << 15),
                    "instruction" => {
                        let upper = documented()
                            .nth(random.usize(..COMPUTATIONS.len()))
                            .unwrap_or_default();
                        upper << DESTINATION_AND_JUMP_BITS
                            | random.u16(..1 << DESTINATION_AND_JUMP_BITS)
                    }
                    _ if random.u8(..4) == 0 => CORNERS[random.usize(..CORNERS.len())],
                    _ => random.u16(..),
                };
                cycle.push(value & (u16::MAX >> (16 - pin.width)));
            }
            if self.has_key() {
                cycle.push(random.u16(..153));
            }
            if self.allows(&cycle) {
                cycles.push(cycle);
            }
        }
        cycles
    }

    /// Returns the number of addresses that can be written, if the chip is a RAM or Memory.
    pub fn address_count(&self) -> Option<usize> {
        match self.has_key() {
            true => Some(KEYBOARD.into()),
            false => self
                .standard
                .is_ram()
                .then(|| 1 << self.standard.inputs[ADDRESS].width),
        }
    }

    /// Returns cycles that offer `data` and its complement at `address`, with and without `load`, and
    /// then read the first `read_count` addresses, in order to find a word that was written elsewhere.
    pub fn at_address(&self, address: u16, data: u16, read_count: usize) -> Vec<Cycle> {
        let key = self.has_key().then_some(ANY_KEY);
        let cycle = |inputs: [u16; 3]| inputs.into_iter().chain(key).collect();
        let offer = |data| [[data, 0, address], [data, 1, address], [data, 0, address]];
        let reads = (0..read_count).map(|other| [0, 0, other as u16]);
        let offers = [!data, data, !data].into_iter().flat_map(offer);
        offers.chain(reads).map(cycle).collect()
    }

    /// Returns cycles that bring the specification into `state`, which has a word for each of its
    /// cells, then apply `inputs`, and then bring the resulting state to the outputs.
    pub fn around(&self, state: &[u16], inputs: Cycle) -> Vec<Cycle> {
        let execute = |source, in_m| vec![in_m, instruction(source), 0];
        match *state {
            [a, d, pc] => vec![
                // The two instructions after the jump each add one to PC.
                execute("A=M", pc.wrapping_sub(2) & 0x7FFF),
                execute("0;JMP", 0),
                execute("D=M", d),
                execute("A=M", a),
                inputs,
                execute("M=D", 0),
                execute("M=A", 0),
            ],
            [word] => {
                // The first two inputs of Bit, Register and PC are `in` and `load`.
                let idle = vec![0; inputs.len()];
                vec![[&[word, 1], &idle[2..]].concat(), inputs, idle]
            }
            _ => vec![inputs],
        }
    }
}

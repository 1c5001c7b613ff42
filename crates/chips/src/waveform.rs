//! Records the pins of a simulated chip in the Value Change Dump format of IEEE 1364.

use std::fmt::Write;

use crate::simulator::Simulator;

/// A longer waveform is cut off.
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Waveform {
    pub text: String,
    time: u64,
    /// The last value of each pin, followed by that of the clock.
    values: Vec<Option<u16>>,
}

/// A name in the file may hold neither spaces nor anything that is not ASCII.
fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl Waveform {
    /// Records the values of the chip called `name`, one unit of time after the last values.
    pub fn record(&mut self, name: &str, simulator: &Simulator) {
        let pins = &simulator.netlist.pins;
        if self.values.is_empty() {
            let _ = writeln!(
                self.text,
                "$version hackbuild $end\n$timescale 1 us $end\n$scope module {} $end",
                identifier(name)
            );
            let declared = pins
                .iter()
                .map(|pin| (pin.bits.len(), identifier(&pin.name)));
            for (number, (width, name)) in declared.chain([(1, "clk".into())]).enumerate() {
                let _ = writeln!(self.text, "$var wire {width} p{number} {name} $end");
            }
            self.text += "$upscope $end\n$enddefinitions $end\n";
            self.values = vec![None; pins.len() + 1];
        }
        if self.text.len() > MOST_BYTES {
            return;
        }
        let _ = writeln!(self.text, "#{}", self.time);
        self.time += 1;
        let clock = simulator.half_cycles.is_multiple_of(2).into();
        let values = (0..pins.len()).map(|pin| simulator.pin(pin)).chain([clock]);
        for (number, (value, last)) in values.zip(&mut self.values).enumerate() {
            if last.replace(value) != Some(value) {
                let _ = writeln!(self.text, "b{value:b} p{number}");
            }
        }
    }
}

//! Checks each wire of a chip.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use hackbuild_formats::diagnostic::{RawDiagnostic, RawDiagnostics, quoted};

use super::Design;
use crate::hdl::{Chip, Part, Pin, Side, Wire, find};

/// Returns the errors and the warnings. `design` must have the chip's parts.
pub(super) fn check<'a>(
    chip: &Chip,
    text: &'a str,
    design: &Design,
) -> (RawDiagnostics<'a>, RawDiagnostics<'a>) {
    let mut checker = Checker {
        chip,
        text,
        internal: HashMap::new(),
        driven: HashSet::new(),
        warnings: RawDiagnostics::default(),
    };
    let mut errors = RawDiagnostics::default();
    let mut declared = HashSet::new();
    for pin in chip
        .inputs
        .iter()
        .chain(&chip.outputs)
        .filter(|pin| !declared.insert(&pin.name))
    {
        errors.push(RawDiagnostic::new(
            &text[pin.span.clone()],
            "the chip already has a pin of this name",
        ));
    }
    // The outputs come first, because they give the internal pins their widths.
    for part in &chip.parts {
        let [inputs, outputs] = design.pins_of(&part.chip);
        for wire in part
            .wires
            .iter()
            .filter(|wire| find(inputs, &wire.inner.name).is_none())
        {
            errors.extend(match find(outputs, &wire.inner.name) {
                Some(pin) => checker.output(wire, pin).err(),
                None => Some(checker.unknown_pin(part, wire, [inputs, outputs])),
            });
        }
    }
    let has_all_sources = errors.is_empty();
    for part in chip.parts.iter().filter(|_| has_all_sources) {
        let [inputs, _] = design.pins_of(&part.chip);
        let mut wired = HashSet::new();
        for wire in &part.wires {
            if let Some(pin) = find(inputs, &wire.inner.name) {
                errors.extend(checker.input(wire, pin, &mut wired).err());
            }
        }
    }
    (errors, checker.warnings)
}

struct Checker<'a, 'c> {
    chip: &'c Chip,
    text: &'a str,
    /// The width of each internal pin.
    internal: HashMap<&'c str, usize>,
    /// The bits of the chip's outputs that have a source.
    driven: HashSet<(&'c str, usize)>,
    warnings: RawDiagnostics<'a>,
}

fn count_of_bits(width: usize) -> String {
    if width == 1 {
        "1 bit".into()
    } else {
        format!("{width} bits")
    }
}

impl<'a, 'c> Checker<'a, 'c> {
    fn error(&self, side: &Side, message: impl Into<String>) -> RawDiagnostic<'a> {
        RawDiagnostic::new(&self.text[side.span.clone()], message)
    }

    /// Returns an error that marks the side's name without its subscript.
    fn error_at_name(&self, side: &Side, message: String) -> RawDiagnostic<'a> {
        RawDiagnostic::new(&self.text[side.span.start..][..side.name.len()], message)
    }

    fn unknown_pin(&self, part: &Part, wire: &Wire, pins: [&[Pin]; 2]) -> RawDiagnostic<'a> {
        let names: Vec<_> = pins
            .into_iter()
            .flatten()
            .map(|pin| pin.name.as_str())
            .take(20)
            .collect();
        self.error_at_name(
            &wire.inner,
            format!("{} has no pin {}", part.chip, quoted(&wire.inner.name)),
        )
        .hint(format!(
            "the left side is a pin of the part: {}",
            names.join(", ")
        ))
    }

    fn bits(&self, side: &Side, pin: &Pin) -> Result<Range<usize>, RawDiagnostic<'a>> {
        let bits = side.bits(pin.width);
        if bits.end > pin.width {
            let message = format!(
                "{} has {}, numbered from 0",
                quoted(&pin.name),
                count_of_bits(pin.width)
            );
            return Err(self.error(side, message));
        }
        Ok(bits)
    }

    fn same_width(&self, wire: &Wire, inner: usize, outer: usize) -> Result<(), RawDiagnostic<'a>> {
        if inner == outer {
            return Ok(());
        }
        let [left, right] =
            [&wire.inner, &wire.outer].map(|side| quoted(&self.text[side.span.clone()]));
        let message = format!(
            "{right} has {}, and the part's {left} has {}",
            count_of_bits(outer),
            count_of_bits(inner)
        );
        Err(self.error(&wire.outer, message))
    }

    fn no_subscript(&self, side: &Side) -> Result<(), RawDiagnostic<'a>> {
        match (&side.subscript, side.constant()) {
            (None, _) => Ok(()),
            (Some(_), Some(_)) => Err(self
                .error(side, "a constant fills any width, and has no subscript")
                .fix(&self.text[side.span.clone()], &side.name)),
            (Some(_), None) => Err(self
                .error(side, "an internal pin cannot have a subscript")
                .hint("take the bits at the part that makes them, as in `out[0..7]=low`")),
        }
    }

    /// Checks a wire from the part's output `pin`.
    fn output(&mut self, wire: &'c Wire, pin: &Pin) -> Result<(), RawDiagnostic<'a>> {
        let width = self.bits(&wire.inner, pin)?.len();
        let outer = &wire.outer;
        let name = quoted(&outer.name);
        if let Some(output) = find(&self.chip.outputs, &outer.name) {
            let bits = self.bits(outer, output)?;
            self.same_width(wire, width, bits.len())?;
            if let Some(bit) = bits
                .into_iter()
                .find(|&bit| !self.driven.insert((&outer.name, bit)))
            {
                return Err(self.error(outer, format!("bit {bit} of {name} already has a source")));
            }
        } else if find(&self.chip.inputs, &outer.name).is_some() || outer.name == "clk" {
            return Err(self.error(
                outer,
                format!("{name} is an input of the chip, so no part can drive it"),
            ));
        } else {
            self.no_subscript(outer)?;
            if outer.constant().is_none() && self.internal.insert(&outer.name, width).is_some() {
                return Err(self
                    .error(outer, format!("{name} already has a source"))
                    .hint("give this pin a name of its own"));
            }
        }
        Ok(())
    }

    /// Checks a wire to the part's input `pin`. `wired` has the part's bits that have a wire so far.
    fn input(
        &mut self,
        wire: &'c Wire,
        pin: &Pin,
        wired: &mut HashSet<(&'c str, usize)>,
    ) -> Result<(), RawDiagnostic<'a>> {
        let bits = self.bits(&wire.inner, pin)?;
        let outer = &wire.outer;
        let name = quoted(&outer.name);
        let width = if let Some(input) = find(&self.chip.inputs, &outer.name) {
            self.bits(outer, input)?.len()
        } else if find(&self.chip.outputs, &outer.name).is_some() {
            return Err(self
                .error(
                    outer,
                    format!("{name} is an output of the chip, so no part can read it"),
                )
                .hint("give its source a second wire, as in `out=out, out=copy`, and read that"));
        } else if let Some(&width) = self.internal.get(outer.name.as_str()) {
            self.no_subscript(outer)?;
            width
        } else if outer.constant().is_some() || outer.name == "clk" {
            self.no_subscript(outer)?;
            if outer.name == "clk" { 1 } else { bits.len() }
        } else {
            let inputs = self.chip.inputs.iter().map(|pin| pin.name.as_str());
            let mut known: Vec<_> = inputs
                .chain(self.internal.keys().copied())
                .chain(["true", "false"])
                .collect();
            known.sort_unstable();
            return Err(self
                .error_at_name(outer, format!("{name} has no source"))
                .suggest(known));
        };
        self.same_width(wire, bits.len(), width)?;
        if bits
            .filter(|&bit| !wired.insert((&wire.inner.name, bit)))
            .count()
            > 0
        {
            let warning = self.error(
                &wire.inner,
                "this input already has a wire, and this later wire is used",
            );
            self.warnings
                .push(warning.hint("the course's desktop simulator uses whichever changed last"));
        }
        Ok(())
    }
}

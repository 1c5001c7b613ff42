//! Finds loops that no clock interrupts. As in the course's simulator, loops are judged by whole
//! parts: each unclocked input of a part counts as reaching all of its unclocked outputs.

use std::collections::{HashMap, HashSet};

use hackbuild_formats::diagnostic::RawDiagnostic;

use super::Design;
use crate::hdl::{Chip, find};

/// Returns the chip's pins that lie on an unclocked path from an input to an output, or an error for a
/// loop. `of_parts` has the unclocked pins of each part, by the name of the part's chip.
pub(super) fn unclocked_pins<'a>(
    chip: &Chip,
    text: &'a str,
    design: &Design,
    of_parts: &HashMap<String, HashSet<String>>,
) -> Result<HashSet<String>, RawDiagnostic<'a>> {
    // The pins of this chip that each part reads and drives through its unclocked pins.
    let mut reads = vec![Vec::new(); chip.parts.len()];
    let mut drives = vec![Vec::new(); chip.parts.len()];
    let mut driver_of = HashMap::new();
    for (position, part) in chip.parts.iter().enumerate() {
        let [inputs, _] = design.pins_of(&part.chip);
        for wire in &part.wires {
            let name = wire.outer.name.as_str();
            if !of_parts[&part.chip].contains(&wire.inner.name) {
                continue;
            }
            // An input of the chip may be named `true` or `false`, so a read of those names counts.
            // An output of a part that is wired to either name is discarded.
            if find(inputs, &wire.inner.name).is_some() {
                reads[position].push(name);
            } else if wire.outer.constant().is_none() {
                drives[position].push(name);
                driver_of.insert(name, position);
            }
        }
    }
    let sources = |part: usize| {
        reads[part]
            .iter()
            .filter_map(|name| driver_of.get(name).copied())
            .collect()
    };
    let sources: Vec<Vec<_>> = (0..chip.parts.len()).map(sources).collect();
    let order = sorted(&sources).map_err(|part| {
        RawDiagnostic::new(
            &text[chip.parts[part].span.clone()],
            "this part is in a loop that no clock interrupts",
        )
        .hint("an output can only come back to an input through a DFF, a register or a memory")
    })?;

    let mut from_inputs: HashSet<_> = chip.inputs.iter().map(|pin| pin.name.as_str()).collect();
    for &part in &order {
        if reads[part].iter().any(|name| from_inputs.contains(name)) {
            from_inputs.extend(&drives[part]);
        }
    }
    let mut to_outputs: HashSet<_> = chip.outputs.iter().map(|pin| pin.name.as_str()).collect();
    for &part in order.iter().rev() {
        if drives[part].iter().any(|name| to_outputs.contains(name)) {
            to_outputs.extend(&reads[part]);
        }
    }
    Ok(from_inputs
        .intersection(&to_outputs)
        .map(|&name| name.to_owned())
        .collect())
}

/// Orders the parts so that each comes after its sources, or else returns a part that is in a loop.
fn sorted(sources: &[Vec<usize>]) -> Result<Vec<usize>, usize> {
    let mut order = Vec::new();
    let mut is_entered = vec![false; sources.len()];
    let mut is_placed = vec![false; sources.len()];
    let mut pending: Vec<_> = (0..sources.len()).rev().map(|part| (part, false)).collect();
    while let Some((part, has_sources_placed)) = pending.pop() {
        if has_sources_placed {
            is_placed[part] = true;
            order.push(part);
        } else if !std::mem::replace(&mut is_entered[part], true) {
            pending.push((part, true));
            pending.extend(sources[part].iter().map(|&source| (source, false)));
        } else if !is_placed[part] {
            return Err(part);
        }
    }
    Ok(order)
}

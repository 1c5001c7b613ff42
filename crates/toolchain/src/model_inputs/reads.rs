//! Decides whether assertions and traces should read memory through the model's `read_ram`.
//!
//! They may do so only if calling `read_ram` cannot change the machine. If the text leaves any
//! doubt, they read the RAM register directly.

use std::collections::{BTreeMap, HashSet};

use hackbuild_engine::digest::Blob;

use super::definitions::{Definition, definitions};

const READ_RAM: &str = "read_ram";

/// A `read_ram` with this definition only reads the register, so calling it would make no
/// difference.
const PLAIN: &str = "function read_ram(at : address) -> word = RAM[index(at)]";

/// The prefixes of the names in Sail and its library that have side effects.
const EFFECTS: [&str; 7] = ["throw", "assert", "exit", "print", "prerr", "ref", "reg_"];

/// Returns whether reads should go through the `read_ram` that `sources` define.
pub(super) fn go_through_model(sources: &BTreeMap<String, Blob>) -> bool {
    let texts: Vec<_> = sources.values().map(Blob::text).collect();
    if texts
        .iter()
        .any(|text| text.lines().any(|line| line == PLAIN))
    {
        return false;
    }
    let model: Vec<_> = texts.iter().flat_map(|text| definitions(text)).collect();
    let has_address = model
        .iter()
        .any(|found| found.meaning() == ["type", "address", "=", "bits", "(", "15", ")"]);
    let has_usual_type = |found: &Definition| {
        let head = found.meaning();
        let after_parameter = head
            .strip_prefix(&["function", READ_RAM, "("])
            .and_then(|rest| rest.get(1..));
        after_parameter.is_some_and(|rest| {
            let rest = rest.concat();
            rest.starts_with(":bits(15))->word=")
                || (has_address && rest.starts_with(":address)->word="))
        })
    };
    model.iter().any(has_usual_type) && !may_have_effect(&model)
}

/// Returns whether `read_ram`, or anything that it mentions, may have a side effect.
fn may_have_effect(model: &[Definition]) -> bool {
    // An operator can be overloaded with any function, so all operator definitions are examined
    // too.
    let mut pending = vec![READ_RAM, "operator"];
    let mut seen = HashSet::new();
    while let Some(name) = pending.pop() {
        if !seen.insert(name) {
            continue;
        } else if EFFECTS.iter().any(|start| name.starts_with(start)) {
            return true;
        }
        for (index, found) in model
            .iter()
            .enumerate()
            .filter(|(_, found)| found.name() == Some(name))
        {
            if found
                .binding()
                .is_some_and(|binding| binding.c_name != "hack_index")
            {
                return true;
            } else if !["function", "overload", "mapping"].contains(&found.keyword()) {
                continue;
            }
            // A `let` outside brackets splits a function into several definitions, so the parts are
            // joined again here.
            let rest = model[index + 1..]
                .iter()
                .take_while(|next| next.keyword() == "let");
            let tokens: Vec<_> = [found]
                .into_iter()
                .chain(rest)
                .flat_map(|part| &part.tokens)
                .collect();
            let is_lone_equals = |three: &&[&super::sail_text::Token]| {
                let is_joined_before = three[0].end() == three[1].start
                    && ["=", "!", "<", ">"].contains(&three[0].text);
                let is_joined_after =
                    three[1].end() == three[2].start && ["=", ">"].contains(&three[2].text);
                three[1].text == "=" && !is_joined_before && !is_joined_after
            };
            // One `=` starts the function's body, and each `let` has one. Any other `=` is an
            // assignment.
            if tokens.windows(3).filter(is_lone_equals).count()
                > 1 + tokens.iter().filter(|token| token.text == "let").count()
            {
                return true;
            }
            pending.extend(tokens.iter().map(|token| token.text));
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_read_with_no_effect_is_used() {
        let is_used = |body: &str| {
            let text = format!(
                "type address = bits(15)\nfunction read_ram(at : address) -> word = {body}"
            );
            go_through_model(&[(String::new(), Blob::new(text))].into())
        };
        assert!(is_used(
            "{ let low = at & mask; if at >= top | at == zero then RAM[low] else RAM[at] }"
        ));
        assert!(is_used("let low = at in RAM[low]"));
        for body in [
            "RAM[index(at)]",
            "{ reads = reads + 1; RAM[at] }",
            "let low = at in { count(); RAM[low] }\nfunction count() = reads = reads + 1",
            "if at == top then throw Fault() else RAM[at]",
            "device(at)\nval device = pure \"device\" : address -> word",
        ] {
            assert!(!is_used(body), "{body}");
        }
    }
}

//! Parses the text of a manifest. Only a manifest that the writer could have written is accepted.

use super::assertion::Subject;
use super::sexp::{self, Node, Value};
use super::{
    Assertion, Comments, LimitOrigin, Manifest, NameUse, Names, Op, Reading, SourceKind, Target,
    layout, write,
};
use crate::diagnostic::{RawDiagnostic, quoted};
use crate::integer;
use crate::limits::{ASSERTIONS, STEPS};
use crate::profile::{MEMORY_WORDS, Mnemonics, Profile};

type Result<'a, T> = std::result::Result<T, RawDiagnostic<'a>>;

const FIELDS: [&str; 11] = [
    "schema",
    "version",
    "isa",
    "profile",
    "source",
    "description",
    "comments",
    "runtime",
    "assertions",
    "completion",
    "isa-metadata",
];

/// Parses the manifest in `lines`. Also returns the text of each HALT address, so that an error can
/// point at it.
pub fn read<'a>(lines: &[&'a str]) -> Result<'a, (Manifest, Vec<&'a str>)> {
    let artifact = sexp::parse(lines)?;
    let fields = Fields::of(&artifact)?;
    for (name, expected) in FIELDS.into_iter().zip(write::preamble()) {
        same(
            fields.required(name)?,
            &expected,
            &format!("unsupported {name}"),
        )?;
    }
    let [profile] = fields.values("profile")?;
    let profile = named_profile(profile, fields.required("isa-metadata")?)?;
    let [kind, source] = fields.values("source")?;
    let description = fields
        .optional("description")
        .map(|field| field.only_text("description"))
        .transpose()?;
    let [comments] = fields.values("comments")?;
    let [limit] = fields.values("runtime")?;
    let [max_steps, origin] = limit.values("max-steps")?;
    let assertions = fields.required("assertions")?.tail("assertions")?;
    if let Some(extra) = assertions.get(ASSERTIONS) {
        return Err(RawDiagnostic::new(
            extra.at,
            format!("more than {ASSERTIONS} assertions"),
        ));
    }
    let halts = halts(fields.required("completion")?)?;
    let contradiction = format!("the ISA metadata contradicts {profile}");
    same(
        fields.required("isa-metadata")?,
        &write::isa_metadata(profile),
        &contradiction,
    )?;
    let manifest = Manifest {
        profile,
        source_kind: kind.choice(SourceKind::ALL, SourceKind::name, "kind of source")?,
        source: source.text()?.to_owned(),
        description: description.map(str::to_owned),
        comments: comments.choice(Comments::ALL, Comments::name, "comment level")?,
        max_steps: integer::parse(max_steps.at, 1..=STEPS as i64, "the step limit")? as u64,
        limit_origin: origin.choice(
            LimitOrigin::ALL,
            LimitOrigin::name,
            "origin of the step limit",
        )?,
        assertions: assertions
            .iter()
            .map(|node| assertion(node, profile))
            .collect::<Result<_>>()?,
        halts: halts.iter().map(|&(address, _)| address).collect(),
    };
    check_layout(lines, &manifest.render())?;
    Ok((manifest, halts.into_iter().map(|(_, at)| at).collect()))
}

/// Returns the profile called `name`. For a profile that a project defines, the image records only
/// the name and, through `metadata`, the word layout.
fn named_profile<'a>(name: &Node<'a>, metadata: &Node<'a>) -> Result<'a, Profile> {
    let own = |layout| Profile::define(name.at, layout, Mnemonics::default());
    if Profile::standard(name.at).is_none()
        && Profile::is_name(name.at)
        && let Some(profile) = Profile::STANDARD
            .into_iter()
            .map(own)
            .find(|&own| write::isa_metadata(own).value == metadata.value)
    {
        return Ok(profile);
    }
    name.choice(Profile::STANDARD, Profile::name, "profile")
}

struct Fields<'n, 'a> {
    artifact: &'a str,
    found: Vec<(&'a str, &'n Node<'a>)>,
}

impl<'n, 'a> Fields<'n, 'a> {
    fn of(artifact: &'n Node<'a>) -> Result<'a, Self> {
        let mut fields = Self {
            artifact: artifact.at,
            found: Vec::new(),
        };
        let mut latest = 0;
        for field in artifact.tail("artifact")? {
            let name = field
                .head()
                .ok_or_else(|| RawDiagnostic::new(field.at, "expected a field"))?;
            let Some(rank) = FIELDS.iter().position(|known| *known == name) else {
                return Err(
                    RawDiagnostic::new(name, format!("unknown field {}", quoted(name)))
                        .suggest(FIELDS),
                );
            };
            if fields.optional(name).is_some() {
                return Err(RawDiagnostic::new(name, format!("repeated field `{name}`")));
            }
            if rank < latest {
                return Err(RawDiagnostic::new(
                    name,
                    format!("field `{name}` must come before `{}`", FIELDS[latest]),
                ));
            }
            latest = rank;
            fields.found.push((name, field));
        }
        Ok(fields)
    }

    fn optional(&self, name: &str) -> Option<&'n Node<'a>> {
        self.found
            .iter()
            .find(|(found, _)| *found == name)
            .map(|&(_, field)| field)
    }

    fn required(&self, name: &str) -> Result<'a, &'n Node<'a>> {
        self.optional(name)
            .ok_or_else(|| RawDiagnostic::new(self.artifact, format!("missing field `{name}`")))
    }

    fn values<const N: usize>(&self, name: &str) -> Result<'a, &'n [Node<'a>; N]> {
        self.required(name)?.values(name)
    }
}

impl<'a> Node<'a> {
    fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value {
            items
        } else {
            &[]
        }
    }

    fn head(&self) -> Option<&'a str> {
        self.items().first().map(|head| head.at)
    }

    /// Returns the items after the head of a list, which must have the form `(name ...)`.
    fn tail(&self, name: &str) -> Result<'a, &[Self]> {
        if self.head() != Some(name) {
            return Err(RawDiagnostic::new(
                self.at,
                format!("expected `({name} ...)`"),
            ));
        }
        Ok(&self.items()[1..])
    }

    /// Returns the `N` items after the head of a list, which must have the form `(name ...)`.
    fn values<const N: usize>(&self, name: &str) -> Result<'a, &[Self; N]> {
        let plural = if N == 1 { "" } else { "s" };
        self.tail(name)?
            .try_into()
            .map_err(|_| RawDiagnostic::new(self.at, format!("`{name}` takes {N} value{plural}")))
    }

    fn text(&self) -> Result<'a, &str> {
        if let Value::Text(text) = &self.value {
            Ok(text)
        } else {
            Err(RawDiagnostic::new(self.at, "expected a string"))
        }
    }

    fn only_text(&self, name: &str) -> Result<'a, &str> {
        let [value] = self.values(name)?;
        value.text()
    }

    /// Returns the member of `all` whose name is this node's text. `what` describes the choice in
    /// an error.
    fn choice<T: Copy, const N: usize>(
        &self,
        all: [T; N],
        name: fn(T) -> &'static str,
        what: &str,
    ) -> Result<'a, T> {
        all.into_iter()
            .find(|&choice| name(choice) == self.at)
            .ok_or_else(|| {
                RawDiagnostic::new(self.at, format!("unknown {what} {}", quoted(self.at)))
                    .hint(format!("expected one of: {}", all.map(name).join(", ")))
            })
    }
}

/// Checks that `found` equals `expected`. The error points at the innermost part that differs.
fn same<'a>(found: &Node<'a>, expected: &Node, message: &str) -> Result<'a, ()> {
    if found.value == expected.value {
        return Ok(());
    }
    if found.items().len() == expected.items().len() {
        found
            .items()
            .iter()
            .zip(expected.items())
            .try_for_each(|(found, expected)| same(found, expected, message))?;
    }
    Err(RawDiagnostic::new(found.at, message)
        .hint(format!("expected `{}`", layout::flat(expected))))
}

fn halts<'a>(completion: &Node<'a>) -> Result<'a, Vec<(u16, &'a str)>> {
    let items = completion.tail("completion")?;
    let Some(addresses) = items.strip_prefix(&write::completion_kind()) else {
        return Err(RawDiagnostic::new(
            completion.at,
            "expected `(completion lowered-self-loop word ...)`",
        ));
    };
    let mut halts: Vec<(u16, &str)> = Vec::new();
    for node in addresses {
        let address =
            integer::parse(node.at, 0..=MEMORY_WORDS as i64 - 1, "a completion address")? as u16;
        if halts
            .last()
            .is_some_and(|&(previous, _)| previous >= address)
        {
            return Err(RawDiagnostic::new(
                node.at,
                "completion addresses must ascend",
            ));
        }
        halts.push((address, node.at));
    }
    Ok(halts)
}

fn assertion<'a>(node: &Node<'a>, profile: Profile) -> Result<'a, Assertion> {
    let malformed =
        || RawDiagnostic::new(node.at, "expected `(assert (OP TARGET N) (source-line L))`");
    let (claim, line, display) = match node.tail("assert")? {
        [claim, line] => (claim, line, None),
        [claim, line, display] => (claim, line, Some(display)),
        _ => return Err(malformed()),
    };
    let [op, target, value] = claim.items() else {
        return Err(malformed());
    };
    let op = op.choice(Op::ALL, Op::manifest_symbol, "comparison")?;
    let (reading, name) = match target.items() {
        [wrapper, name] => (Reading::of_wrapper(wrapper.at).ok_or_else(malformed)?, name),
        _ => (Reading::Bits, target),
    };
    let subject = Subject {
        reading,
        ..Subject::parse(name.at.trim_matches('"'), &no_names)?
    };
    subject.check(op, name.at)?;
    let (least, most) = subject.range(profile).into_inner();
    let least = if reading == Reading::Bits { 0 } else { least };
    let value = integer::parse(value.at, least..=most, "the value")?;
    let [line] = line.values("source-line")?;
    let line = integer::parse(line.at, 1..=u32::MAX.into(), "a source line")? as u32;
    let display_target = display
        .map(|display| display_target(display, &subject))
        .transpose()?;
    Ok(Assertion {
        target: subject.target,
        reading,
        op,
        value,
        line,
        name: subject.name,
        display_target,
    })
}

/// Parses a `display-target`. Reports show this text in place of the target, so the text must
/// denote the same target.
fn display_target<'a>(node: &Node<'a>, subject: &Subject) -> Result<'a, String> {
    let spelling = node.only_text("display-target")?;
    let plain = subject.spelling();
    // An image has no symbol table, so each symbol is assumed to have the value that would match.
    let names: Names = &|name, wanted| match (subject.target, wanted) {
        (Target::Range(_, last), NameUse::LastCell) => Ok(last.into()),
        (Target::Ram(first) | Target::Range(first, _), _) => Ok(first.into()),
        _ => no_names(name, wanted),
    };
    if spelling == plain || Subject::parse(spelling, names).ok().as_ref() != Some(subject) {
        return Err(RawDiagnostic::new(
            node.at,
            format!("`display-target` must be another spelling of `{plain}`"),
        ));
    }
    Ok(spelling.to_owned())
}

fn no_names(name: &str, _: NameUse) -> Result<'_, i64> {
    Err(RawDiagnostic::new(
        name,
        format!("unknown target {}", quoted(name)),
    ))
}

/// Checks that `lines` are exactly the `canonical` text of the manifest.
fn check_layout<'a>(lines: &[&'a str], canonical: &str) -> Result<'a, ()> {
    let mut expected = canonical.lines();
    for line in lines {
        let wanted = expected.next().unwrap_or_default();
        if *line != wanted {
            let agreed = line
                .bytes()
                .zip(wanted.bytes())
                .take_while(|(found, wanted)| found == wanted)
                .count();
            let at = &line[line.floor_char_boundary(agreed)..];
            let diagnostic = RawDiagnostic::new(at, "the manifest is not in its canonical layout");
            return Err(diagnostic.hint("assemble the source again rather than editing the image"));
        }
    }
    Ok(())
}

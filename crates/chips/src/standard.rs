//! The names and the pins of the course's chips.

use std::sync::LazyLock;

use crate::hdl::Pin;

/// The name, the inputs and the outputs of each chip, in the order in which the course introduces them.
const TABLE: [(&str, &str, &str); 38] = [
    ("Nand", "a b", "out"),
    ("Not", "in", "out"),
    ("And", "a b", "out"),
    ("Or", "a b", "out"),
    ("Xor", "a b", "out"),
    ("Mux", "a b sel", "out"),
    ("DMux", "in sel", "a b"),
    ("Not16", "in:16", "out:16"),
    ("And16", "a:16 b:16", "out:16"),
    ("Or16", "a:16 b:16", "out:16"),
    ("Mux16", "a:16 b:16 sel", "out:16"),
    ("Or8Way", "in:8", "out"),
    ("Mux4Way16", "a:16 b:16 c:16 d:16 sel:2", "out:16"),
    (
        "Mux8Way16",
        "a:16 b:16 c:16 d:16 e:16 f:16 g:16 h:16 sel:3",
        "out:16",
    ),
    ("DMux4Way", "in sel:2", "a b c d"),
    ("DMux8Way", "in sel:3", "a b c d e f g h"),
    ("HalfAdder", "a b", "sum carry"),
    ("FullAdder", "a b c", "sum carry"),
    ("Add16", "a:16 b:16", "out:16"),
    ("Inc16", "in:16", "out:16"),
    ("ALU", "x:16 y:16 zx nx zy ny f no", "out:16 zr ng"),
    ("DFF", "in", "out"),
    ("Bit", "in load", "out"),
    ("Register", "in:16 load", "out:16"),
    ("RAM8", "in:16 load address:3", "out:16"),
    ("RAM64", "in:16 load address:6", "out:16"),
    ("RAM512", "in:16 load address:9", "out:16"),
    ("RAM4K", "in:16 load address:12", "out:16"),
    ("RAM16K", "in:16 load address:14", "out:16"),
    ("PC", "in:16 load inc reset", "out:16"),
    ("ARegister", "in:16 load", "out:16"),
    ("DRegister", "in:16 load", "out:16"),
    ("Screen", "in:16 load address:13", "out:16"),
    ("Keyboard", "", "out:16"),
    ("ROM32K", "address:15", "out:16"),
    ("Memory", "in:16 load address:15", "out:16"),
    (
        "CPU",
        "inM:16 instruction:16 reset",
        "outM:16 writeM addressM:15 pc:15",
    ),
    ("Computer", "reset", ""),
];

/// The chips that the course gives, and that nobody has to build.
const GIVEN: [&str; 7] = [
    "Nand",
    "DFF",
    "ARegister",
    "DRegister",
    "Screen",
    "Keyboard",
    "ROM32K",
];

pub struct Standard {
    pub name: &'static str,
    pub inputs: Vec<Pin>,
    pub outputs: Vec<Pin>,
    /// The chip's position in the course.
    pub(crate) position: usize,
}

static ALL: LazyLock<Vec<Standard>> = LazyLock::new(|| {
    let pin = |word: &str| {
        let (name, width) = word.split_once(':').unwrap_or((word, "1"));
        Pin {
            name: name.into(),
            width: width.parse().expect("a width in the table is a number"),
            span: 0..0,
        }
    };
    let standard = |(position, (name, inputs, outputs)): (_, (_, &str, &str))| Standard {
        name,
        inputs: inputs.split_whitespace().map(pin).collect(),
        outputs: outputs.split_whitespace().map(pin).collect(),
        position,
    };
    TABLE.into_iter().enumerate().map(standard).collect()
});

pub fn all() -> &'static [Standard] {
    &ALL
}

pub fn named(name: &str) -> Option<&'static Standard> {
    ALL.iter().find(|chip| chip.name == name)
}

pub(crate) fn built_in(name: &str) -> Option<&'static Standard> {
    named(name).filter(|chip| chip.is_built_in())
}

impl Standard {
    pub fn is_given(&self) -> bool {
        GIVEN.contains(&self.name)
    }

    pub fn is_built_in(&self) -> bool {
        !matches!(self.name, "Memory" | "CPU" | "Computer")
    }

    /// The Computer has no output by which it could be compared with a specification.
    pub fn has_specification(&self) -> bool {
        !self.is_given() && !self.outputs.is_empty()
    }

    pub(crate) fn is_ram(&self) -> bool {
        self.name.starts_with("RAM")
    }

    /// Returns whether an input of a built-in chip has no effect before the next clock cycle.
    pub(crate) fn is_clocked(&self, input: &str) -> bool {
        input != "address" && named("DFF").is_some_and(|first| self.position >= first.position)
    }

    /// Returns the course's project in which the chip is built.
    pub fn project(&self) -> u32 {
        let has_reached = |first| named(first).is_some_and(|first| self.position >= first.position);
        let starts = [("ARegister", 5), ("DFF", 3), ("HalfAdder", 2)];
        starts
            .into_iter()
            .find(|(first, _)| has_reached(first))
            .map_or(1, |(_, project)| project)
    }
}

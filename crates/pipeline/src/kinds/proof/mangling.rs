//! Converts between Sail's identifiers and their names in the generated C.
//!
//! A C name starts with `z`. After that, `z` escapes each character that C does not allow, and `zz`
//! is a plain `z`.

/// Each range of escaped characters, and what is added to a character's code to give the character
/// after the `z`.
const ESCAPES: [(u8, u8, i8); 7] = [
    (32, 41, 16),
    (42, 47, 23),
    (58, 64, 13),
    (91, 94, -13),
    (96, 96, -13),
    (122, 122, 0),
    (123, 126, -39),
];

pub fn c_name(sail_name: &str) -> String {
    let mut name = String::from("z");
    for byte in sail_name.bytes() {
        match ESCAPES
            .iter()
            .find(|(first, last, _)| (*first..=*last).contains(&byte))
        {
            Some(&(_, _, offset)) => {
                name.extend(['z', char::from(byte.wrapping_add_signed(offset))])
            }
            None => name.push(char::from(byte)),
        }
    }
    name
}

/// Returns the Sail identifier, without the type arguments that Sail appends to an instance of a
/// generic definition. Returns `None` for a name that Sail did not make from an identifier.
pub fn sail_name(c_name: &str) -> Option<String> {
    let mut bytes = c_name.strip_prefix('z')?.bytes();
    let mut name = String::new();
    while let Some(mut byte) = bytes.next() {
        if byte == b'z' {
            let escaped = bytes.next()?;
            byte = ESCAPES.iter().find_map(|&(first, last, offset)| {
                let original = escaped.wrapping_add_signed(-offset);
                if (first..=last).contains(&original) {
                    Some(original)
                } else {
                    None
                }
            })?;
        }
        if byte == b'<' && !name.starts_with("(operator") {
            break;
        }
        name.push(char::from(byte));
    }
    Some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_spelled_as_sail_spells_them() {
        for (sail, c) in [
            ("zero_word", "zzzero_word"),
            ("p0#", "zp0z3"),
            ("primed'", "zprimedz7"),
        ] {
            assert_eq!(c_name(sail), c);
            assert_eq!(sail_name(c).as_deref(), Some(sail));
        }
        assert_eq!(sail_name("zSomezIbzK").as_deref(), Some("Some"));
        assert_eq!(sail_name("add_bits"), None);
    }
}

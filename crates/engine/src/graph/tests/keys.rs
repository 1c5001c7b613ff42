use crate::digest::Digest;
use crate::graph::Description;

#[test]
fn the_key_is_blake3_of_the_documented_encoding() {
    let description = Description::new("cc")
        .parameter("b", 2)
        .parameter("a", "\"")
        .input("x.c", Digest::of(b""));
    let encoded = format!(
        r#"{{"stage":"cc","parameters":{{"a":"\"","b":"2"}},"inputs":{{"x.c":"{}"}}}}"#,
        "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"
    );
    assert_eq!(description.encode().text(), encoded);
    assert_eq!(
        description.key().to_string(),
        blake3::hash(encoded.as_bytes()).to_string()
    );
}

#[test]
fn moving_text_between_fields_changes_the_key() {
    let digest = Digest::of(b"x");
    let keys: std::collections::HashSet<_> = [
        Description::new("s"),
        Description::new("t"),
        Description::new("s").parameter("ab", "c"),
        Description::new("s").parameter("a", "bc"),
        Description::new("s").parameter("a", digest),
        Description::new("s").input("a", digest),
        Description::new("s").input("b", digest),
        Description::new("s").input("a", Digest::of(b"y")),
    ]
    .iter()
    .map(Description::key)
    .collect();
    assert_eq!(keys.len(), 8);
}

#[test]
fn changes_name_what_differs_and_nothing_else() {
    let (x, y) = (Digest::of(b"x"), Digest::of(b"y"));
    let common = Description::new("s").parameter("same", 1).input("kept", x);
    let before = common
        .clone()
        .parameter("level", 0)
        .input("edited", x)
        .input("gone", x);
    let after = common
        .parameter("level", 2)
        .input("edited", y)
        .input("added", x);
    assert_eq!(
        after.changes_since(&before, str::to_uppercase),
        [
            "level changed from `0` to `2`",
            "ADDED is new",
            "EDITED changed",
            "GONE is no longer an input"
        ]
    );
}

#[test]
fn every_field_of_the_arguments_is_in_the_key_and_a_change_is_reported_by_its_name() {
    #[derive(Clone, Copy, serde::Serialize)]
    struct File {
        path: &'static str,
        blob: Digest,
    }
    #[derive(Clone, Copy, serde::Serialize)]
    struct Arguments {
        #[serde(rename = "--limit")]
        limit: Option<u32>,
        image: Digest,
        files: [File; 2],
    }
    let [old, new] = [b"old", b"new"].map(|content| Digest::of(content));
    let file = File {
        path: "a.txt",
        blob: old,
    };
    let edited = File { blob: new, ..file };
    let base = Arguments {
        limit: None,
        image: old,
        files: [file; 2],
    };
    let changes = |arguments: Arguments| {
        let [before, after] =
            [base, arguments].map(|arguments| Description::new("stage").arguments(&arguments));
        let changes = after.changes_since(&before, str::to_owned);
        assert_eq!(changes.is_empty(), before.key() == after.key());
        changes
    };
    assert!(changes(base).is_empty());
    assert_eq!(
        changes(Arguments {
            limit: Some(7),
            ..base
        }),
        ["--limit changed from `unset` to `7`"]
    );
    assert_eq!(changes(Arguments { image: new, ..base }), ["image changed"]);
    assert_eq!(
        changes(Arguments {
            files: [edited; 2],
            ..base
        }),
        ["a.txt changed"]
    );
    // The second of two files with one path must not be hidden by the first.
    assert!(
        !changes(Arguments {
            files: [file, edited],
            ..base
        })
        .is_empty()
    );
}

#[test]
fn a_string_has_another_key_than_the_value_that_it_spells() {
    let describe = |value| Description::new("stage").arguments(&serde_json::json!({"x": value}));
    let [number, digits, word] =
        [1.into(), "1".into(), serde_json::Value::from("one")].map(describe);
    assert!(number.key() != digits.key());
    assert_eq!(
        word.changes_since(&digits, str::to_owned),
        ["x changed from `\"1\"` to `one`"]
    );
}

//! Draws each result as a bar from its target, on a logarithmic scale. The chart has its own background, for any page.

use super::Row;

const WIDTH: f64 = 1000.0;
const TOP: f64 = 62.0;
const LINE: f64 = 23.0;
/// Where the labels end, where the target's line is, and where the figures begin.
const LABELS: f64 = 420.0;
const TARGET: f64 = 580.0;
const FIGURES: f64 = 735.0;
/// The length of a factor of two, and how many of those fit on either side.
const OCTAVE: f64 = 46.0;
const OCTAVES: i32 = 3;

const STYLE: &str = "text{font:12px sans-serif;fill:#22272e}.page{fill:#fff}.grid{stroke:#dde1e6}.axis{stroke:#22272e}\
    .met{fill:#2672b8}.missed{fill:#c4500a}text.missed{font-weight:bold}\
    @media(prefers-color-scheme:dark){text{fill:#e3e8ee}.page{fill:#14181e}.grid{stroke:#343b45}.axis{stroke:#e3e8ee}\
    .met{fill:#5fa8ea}.missed{fill:#f5924e}}";

pub fn svg(rows: &[&Row]) -> String {
    let bottom = TOP + LINE * rows.len() as f64;
    let height = bottom + 14.0;
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img">"#
        ),
        format!("<title>hackbuild's results against their targets</title><style>{STYLE}</style>"),
        format!(r#"<rect class="page" width="{WIDTH}" height="{height}" rx="6"/>"#),
        text(TARGET - 14.0, 26.0, "end", "", "← worse than the target"),
        text(TARGET + 14.0, 26.0, "start", "", "better →"),
        text(FIGURES, TOP - 12.0, "start", "", "measured (target)"),
    ];
    for octave in -OCTAVES..=OCTAVES {
        let x = TARGET + OCTAVE * f64::from(octave);
        let (class, label) = if octave == 0 {
            ("axis", "target".into())
        } else {
            ("grid", format!("{} ×", 1 << octave.abs()))
        };
        parts.push(format!(
            r#"<line class="{class}" x1="{x}" x2="{x}" y1="{}" y2="{bottom}"/>"#,
            TOP - 5.0
        ));
        parts.push(text(x, TOP - 12.0, "middle", "", &label));
    }
    for (line, row) in rows.iter().enumerate() {
        let y = TOP + LINE * line as f64 + 16.0;
        // A bar that is off the scale ends a little past the last line.
        let reach = f64::from(OCTAVES) + 0.2;
        let length = OCTAVE * row.margin().log2().clamp(-reach, reach);
        let (class, note, emphasis) = if row.is_met() {
            ("met", "", "")
        } else {
            ("missed", ", missed", "missed")
        };
        let peer = row
            .peer
            .as_ref()
            .map(|(name, _)| format!(" / {name}"))
            .unwrap_or_default();
        parts.push(text(
            LABELS,
            y,
            "end",
            "",
            &format!("{}{peer}", row.title.replace('`', "")),
        ));
        let (x, width) = (TARGET + length.min(0.0), length.abs().max(1.5));
        parts.push(format!(
            r#"<rect class="{class}" x="{x:.1}" y="{}" width="{width:.1}" height="14"/>"#,
            y - 11.0
        ));
        parts.push(text(
            FIGURES,
            y,
            "start",
            emphasis,
            &format!("{} ({}){note}", row.result(), row.target()),
        ));
    }
    parts.join("\n") + "\n</svg>\n"
}

fn text(x: f64, y: f64, anchor: &str, class: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}" class="{class}">{words}</text>"#)
}

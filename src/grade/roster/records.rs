//! Splits the text of a roster into rows and cells, and remembers where each cell is in the text.

use std::ops::Range;

use csv_core::ReadFieldResult;

/// One row of the file that is not blank.
#[derive(Debug, Default)]
pub struct CsvRecord {
    pub line: u64,
    /// The content of each cell, without quotes and outer spaces.
    pub cells: Vec<String>,
    /// The bytes of the text that each cell takes, with any quotes and without the delimiter.
    pub spans: Vec<Range<usize>>,
    /// Whether a cell lacks its closing quote, and so takes in the lines that follow it.
    pub has_open_quote: bool,
}

impl CsvRecord {
    pub fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    /// A row may have fewer cells than there are headings. The cells that it lacks are empty.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn is_blank(&self) -> bool {
        // A line of punctuation, such as a rule under a title, counts as blank.
        let mut characters = self.cells.iter().flat_map(|cell| cell.chars());
        // Excel reads a first line such as `sep=;` as the choice of a delimiter.
        characters.all(|c| c.is_ascii_punctuation() || c.is_whitespace())
            || (self.line == 1 && self.cell(0).starts_with("sep="))
    }
}

pub fn records(text: &str, delimiter: u8) -> Vec<CsvRecord> {
    let text = text.trim_end_matches('\x1a');
    let mut reader = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
    let mut content = vec![0; text.len() + 1];
    let mut records = Vec::new();
    let mut record = CsvRecord::default();
    let (mut start, mut position, mut length) = (0, 0, 0);
    let (mut line, mut line_start) = (1, 0);
    loop {
        let (result, read, written) =
            reader.read_field(&text.as_bytes()[position..], &mut content[length..]);
        position += read;
        length += written;
        let record_end = match result {
            ReadFieldResult::InputEmpty => continue,
            ReadFieldResult::OutputFull => unreachable!("no cell is longer than the text"),
            ReadFieldResult::End => return records,
            ReadFieldResult::Field { record_end } => record_end,
        };
        if record.cells.is_empty() {
            // The reader has skipped any blank lines before the record.
            start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
            line += hackbuild_formats::lines(&text[line_start..start]).count() as u64;
            line_start = start;
            record.line = line;
        }
        // Unless the text has ended, the last byte that was read is a delimiter or a line ending.
        let span = start..position - read.min(1);
        record.has_open_quote |= lacks_closing_quote(&text[span.clone()]);
        record.spans.push(span);
        let cell = String::from_utf8_lossy(&content[..length]);
        record.cells.push(cell.trim().replace('\r', "\n"));
        (start, length) = (position, 0);
        if record_end {
            records.extend(Some(std::mem::take(&mut record)).filter(|record| !record.is_blank()));
        }
    }
}

/// A quote that is left open runs to the end of the text, or else to the opening quote of a cell
/// on a later line. A stray quote inside a cell of one line, as in `"Bo "B Li"`, loses nothing.
fn lacks_closing_quote(raw_cell: &str) -> bool {
    let Some(rest) = raw_cell.strip_prefix('"') else {
        return false;
    };
    let rest = rest.replace("\"\"", "");
    match rest.split_once('"') {
        None => true,
        Some((content, after)) => content.contains(['\r', '\n']) && !after.trim().is_empty(),
    }
}

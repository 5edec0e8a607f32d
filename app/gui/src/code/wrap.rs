//! Breaks lines of code into rows of a fixed number of columns.

use std::ops::Range;
use unicode_width::UnicodeWidthChar;

const HANGING_INDENT: usize = 4;

#[derive(Clone, Debug)]
pub struct Row {
    /// From 0.
    pub line: usize,
    pub bytes: Range<usize>,
    /// The blank columns before a row that continues a line.
    pub indent: usize,
}

pub fn wrap(lines: &[String], columns: usize) -> Vec<Row> {
    let columns = columns.max(8);
    let mut rows = Vec::with_capacity(lines.len());
    for (line, text) in lines.iter().enumerate() {
        let hanging = (text.len() - text.trim_start().len() + HANGING_INDENT).min(columns / 2);
        let (mut start, mut indent) = (0, 0);
        loop {
            let end = start + row_length(&text[start..], columns - indent);
            rows.push(Row { line, bytes: start..end, indent });
            (start, indent) = (end, hanging);
            if end == text.len() {
                break;
            }
        }
    }
    rows
}

/// Breaks inside as few brackets as it can, and there after a comma or `=` sooner than after any other space.
fn row_length(text: &str, columns: usize) -> usize {
    if text.len() <= columns {
        return text.len();
    }
    let mut used = 0;
    let overflows = |&(_, character): &(usize, char)| {
        used += character.width().unwrap_or(1);
        used > columns
    };
    let Some((limit, _)) = text.char_indices().find(overflows) else { return text.len() };
    let indent = (text.len() - text.trim_start().len()).min(limit);
    let (mut depth, mut breaks) = (0, Vec::new());
    for (at, byte) in text[..limit].bytes().enumerate() {
        depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
        if b" ([".contains(&byte) && at > indent + (limit - indent) / 3 {
            let row = &text[..=at];
            breaks.push((-depth, row.ends_with(", ") || row.ends_with(" = "), byte == b' ', at + 1));
        }
    }
    breaks.into_iter().max().map_or(limit, |(.., end)| end)
}

#[cfg(test)]
mod tests {
    fn check(line: &str, columns: usize, expected: &[&str]) {
        let rows = super::wrap(&[line.into()], columns);
        let rows: Vec<_> = rows.into_iter().map(|row| " ".repeat(row.indent) + &line[row.bytes]).collect();
        assert_eq!(rows, expected);
    }

    #[test]
    fn rows_fit_and_lose_nothing() {
        check("", 20, &[""]);
        check("  f(alpha, beta + 1, gamma)", 22, &["  f(alpha, beta + 1, ", "      gamma)"]);
        check("a[i, j] = b[k, l, m]", 19, &["a[i, j] = ", "    b[k, l, m]"]);
        check("加载一个块块", 8, &["加载一个", "    块块"]);
        check("éééééééééééé", 8, &["éééééééé", "    éééé"]);
    }
}

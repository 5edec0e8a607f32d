//! The user's file, and places in it.

use std::sync::Arc;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// Where a statement is written and, for inlined code, the calls that brought it in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceSpan {
    pub written: Span,
    /// Outermost call first.
    pub call_sites: Option<Arc<[Span]>>,
}

impl SourceSpan {
    pub fn call_sites(&self) -> &[Span] {
        self.call_sites.as_deref().unwrap_or_default()
    }
}

impl From<Span> for SourceSpan {
    fn from(written: Span) -> Self {
        Self { written, call_sites: None }
    }
}

/// A line and a column in characters, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

/// A named text whose lines end in `\n`.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<u32>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        Self { name: name.into(), text, line_starts }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// The line, from 1, that holds a byte.
    pub fn line_of(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    pub fn place(&self, offset: u32) -> Place {
        let line = self.line_of(offset);
        let before = self.slice(Span { start: self.line_starts[line - 1], end: offset });
        Place { line, column: before.chars().count() + 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_count_characters_whatever_the_line_endings() {
        let source = Source::new("k.py", "\u{feff}a = 1\r\né = b\r\n");
        let offset = source.text().find('b').unwrap() as u32;
        assert_eq!(source.place(offset), Place { line: 2, column: 5 });
        assert_eq!(source.place(0), Place { line: 1, column: 1 });
    }
}

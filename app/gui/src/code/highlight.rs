//! Colours lines of code with syntect, each when it is first seen.

use crate::theme::Palette;
use egui::Color32;
use std::collections::HashMap;
use std::sync::LazyLock;
use syntect::parsing::{ParseState, ScopeStack, SyntaxDefinition, SyntaxSet, SyntaxSetBuilder};
use tirx_lowering::StageKind;

/// Longer lines are left plain, so that one of them cannot stall a frame.
const LONGEST_LINE: usize = 4000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(|| {
    let mut builder = SyntaxSetBuilder::new();
    for text in [tirx_assets::TVMSCRIPT_SYNTAX, tirx_assets::CUDA_SYNTAX] {
        builder.add(SyntaxDefinition::load_from_str(text, false, None).expect("the built-in syntaxes are valid"));
    }
    builder.build()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Plain,
    Comment,
    Keyword,
    String,
    Constant,
    Builtin,
    Type,
}

impl Token {
    fn of(stack: &ScopeStack) -> Self {
        match stack.as_slice().last().map(|scope| scope.build_string()).as_deref() {
            Some("comment") => Self::Comment,
            Some("keyword") => Self::Keyword,
            Some("string") => Self::String,
            Some("constant") => Self::Constant,
            Some("support.function") => Self::Builtin,
            Some("storage.type") => Self::Type,
            _ => Self::Plain,
        }
    }

    pub fn colour(self, palette: &Palette) -> Color32 {
        match self {
            Self::Plain => palette.text,
            Self::Comment => palette.faint,
            Self::Keyword => palette.keyword,
            Self::String => palette.string,
            Self::Constant => palette.constant,
            Self::Builtin => palette.builtin,
            Self::Type => palette.type_name,
        }
    }
}

/// Each token with the byte at which it ends.
pub type Tokens = Vec<(usize, Token)>;

pub struct Highlighter {
    kind: StageKind,
    /// Where the lines coloured so far leave off. Only a source has strings that span lines, and so needs it.
    state: (ParseState, ScopeStack),
    lines: HashMap<usize, Tokens>,
}

impl Highlighter {
    pub fn new(kind: StageKind) -> Self {
        Self { kind, state: fresh_state(kind), lines: HashMap::new() }
    }

    pub fn tokens(&mut self, lines: &[String], line: usize) -> &Tokens {
        if self.kind == StageKind::Source {
            for (index, text) in lines.iter().enumerate().take(line + 1).skip(self.lines.len()) {
                self.lines.insert(index, parse(&mut self.state, text));
            }
        }
        self.lines.entry(line).or_insert_with(|| parse(&mut fresh_state(self.kind), &lines[line]))
    }
}

fn fresh_state(kind: StageKind) -> (ParseState, ScopeStack) {
    (ParseState::new(&SYNTAXES.syntaxes()[usize::from(kind == StageKind::Cuda)]), ScopeStack::new())
}

fn parse((state, stack): &mut (ParseState, ScopeStack), text: &str) -> Tokens {
    let changes =
        if text.len() <= LONGEST_LINE { state.parse_line(text, &SYNTAXES).unwrap_or_default() } else { Vec::new() };
    let mut tokens = Tokens::new();
    for (at, change) in changes {
        tokens.push((at, Token::of(stack)));
        let _ = stack.apply(&change);
    }
    tokens.push((text.len(), Token::of(stack)));
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the coloured pieces of the last line.
    fn check(kind: StageKind, text: &str, expected: &[(&str, Token)]) {
        let lines: Vec<String> = text.lines().map(Into::into).collect();
        let (last, mut start) = (lines.len() - 1, 0);
        let tokens = Highlighter::new(kind).tokens(&lines, last).clone();
        let pieces =
            tokens.into_iter().map(|(end, token)| (&lines[last][std::mem::replace(&mut start, end)..end], token));
        assert_eq!(
            pieces.filter(|(text, token)| !text.is_empty() && *token != Token::Plain).collect::<Vec<_>>(),
            expected
        );
    }

    #[test]
    fn colours_whole_words_only() {
        check(
            StageKind::Ir,
            "if gift2 == T.f(1): # in",
            &[("if", Token::Keyword), ("T.f", Token::Builtin), ("1", Token::Constant), ("# in", Token::Comment)],
        );
        check(StageKind::Cuda, "int point = threadIdx.x;", &[("int", Token::Type), ("threadIdx.x", Token::Builtin)]);
    }

    #[test]
    fn a_docstring_spans_lines() {
        check(StageKind::Source, "\"\"\"One\nif 2", &[("if 2", Token::Comment)]);
    }
}

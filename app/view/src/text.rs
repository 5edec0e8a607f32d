//! Small pieces of wording.

use tirx_ir::Stmt;
use tirx_lowering::Trace;

/// `1 team`, `2 teams`.
pub fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// An exact size: in the largest unit that states it with at most two decimals.
pub fn bytes(size: i64) -> String {
    let fits = |&(_, unit): &(&str, i64)| size >= unit && size % (unit / 4) == 0;
    match [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)].into_iter().find(fits) {
        Some((name, unit)) => format!("{} {name}", size as f64 / unit as f64),
        None => format!("{size} B"),
    }
}

pub(crate) fn join<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The source line on which a statement is written.
pub fn line_of(trace: &Trace, stmt: &Stmt) -> Option<usize> {
    stmt.span().map(|span| trace.source.line_of(span.written.start))
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_never_rounded() {
        assert_eq!([96, 1024, 1536, 1100, 3 << 20].map(super::bytes), ["96 B", "1 KiB", "1.5 KiB", "1100 B", "3 MiB"]);
    }
}

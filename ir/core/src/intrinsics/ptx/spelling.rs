//! The three ways to write an instruction, brought to one.

use crate::{AttrValue, Attrs, DType, Expr};

/// The call for `T.<name>(args, keywords)`, where `name` starts with `ptx.`. It reads dotted names with Python's escapes
/// (`ptx.fence.proxy.async_.shared__cta`), PTX text, and TVM's printed form, whose words follow the operands as strings.
pub fn call(name: &str, mut args: Vec<Expr>, mut keywords: Attrs) -> Expr {
    let mut words: Vec<String> = name.split('.').map(unescape).collect();
    let operands = args.iter().rposition(|arg| arg.as_str().is_none()).map_or(0, |last| last + 1);
    let trailing: Vec<String> = args[operands..].iter().filter_map(Expr::as_str).map(String::from).collect();
    // A discarded register has no operand to stand for it, so such a call stays as it was printed.
    if let Some((flags, modifiers)) = trailing.split_last().filter(|(flags, _)| !flags.contains('s')) {
        args.truncate(operands);
        words.extend(modifiers.iter().filter(|word| !word.is_empty()).cloned());
        for flag in flags.split(',') {
            match flag {
                "pred" => keywords.extend(args.pop().map(|guard| ("pred".into(), AttrValue::Expr(guard)))),
                "keep" => keywords.extend([("preserve_dst".into(), AttrValue::Bool(true))]),
                _ => {
                    let position = flag.strip_prefix('p').and_then(|digits| digits.parse::<usize>().ok());
                    position.and_then(|position| args.get_mut(position)).into_iter().for_each(mark_predicate);
                }
            }
        }
    }
    keywords.retain(|_, value| *value != AttrValue::None);
    // These two wrap an operand, and are no instructions.
    let dtype = match (name, args.first()) {
        ("ptx.addr", Some(base)) => base.dtype(),
        ("ptx.pred", _) => DType::BOOL,
        _ => DType::VOID,
    };
    Expr::opaque_call(&words.join("."), args, keywords, dtype)
}

fn mark_predicate(arg: &mut Expr) {
    if super::operands::is_whole_number(arg) {
        *arg = arg.truth();
    }
}

pub(super) fn unescape(word: &str) -> String {
    word.replace("__", "::").trim_end_matches('_').into()
}

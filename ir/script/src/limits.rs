//! The bounds that make every file end in a module or a message. `docs/language.md` lists them.

pub const STACK_BYTES: usize = 512 << 20;
pub const SOURCE_BYTES: usize = 16 << 20;
/// Of brackets, operators and blocks in the text.
pub const SYNTAX_DEPTH: usize = 1000;
pub const CALL_DEPTH: usize = 200;
/// Of evaluation: expressions within calls within expressions.
pub const EVALUATION_DEPTH: usize = 5000;
/// For one statement at the top of the file, with the kernels that it defines.
pub const STATEMENT_STEPS: usize = 2_000_000;
pub const FILE_STEPS: usize = 8_000_000;
/// Of a list, a tuple, a dictionary or a string.
pub const LENGTH: usize = 1_000_000;
/// Of lists within lists, where they are compared, shown or kept in the IR.
pub const VALUE_DEPTH: usize = 64;
pub const EXPRESSION_DEPTH: usize = 300;
pub const EXPRESSION_NODES: usize = 50_000;
pub const STATEMENTS: usize = 100_000;
pub const RANK: usize = 32;
/// Of the elements of a tensor, and of the reach of a layout.
pub const ELEMENTS: i128 = 1 << 48;
pub const DIAGNOSTICS: usize = 50;

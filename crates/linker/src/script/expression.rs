//! Expressions of linker scripts. [`crate::layout`] evaluates them.

use super::lexer::{Lexer, TokenMode};
use crate::base::diagnostics::Result;
use crate::base::elf::{Name, show};

#[derive(Clone, Debug)]
pub(crate) enum Expression {
    Number(u64),
    Dot,
    Symbol(Name),
    Unary(UnaryOperator, Box<Self>),
    Binary(BinaryOperator, Box<[Self; 2]>),
    Conditional(Box<[Self; 3]>),
    Query(NameFunction, Name),
    /// `ASSERT` used as a value.
    Assert(Box<Self>, String),
    /// The value of a function that also tells where the data that is read-only after relocation starts or ends.
    Relro(RelroBound, Box<Self>),
    SizeOfHeaders,
    MaximumPageSize,
    CommonPageSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelroBound {
    /// `DATA_SEGMENT_ALIGN`.
    Start,
    /// `DATA_SEGMENT_RELRO_END`.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnaryOperator {
    Negate,
    Not,
    Complement,
    Absolute,
    Log2Ceiling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryOperator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Align,
    Minimum,
    Maximum,
}

/// A function of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NameFunction {
    Address,
    LoadAddress,
    Size,
    Alignment,
    Defined,
    Origin,
    Length,
}

/// Infix operators, from the tightest to the loosest.
const LEVELS: [&[(&str, BinaryOperator)]; 10] = [
    &[("*", BinaryOperator::Multiply), ("/", BinaryOperator::Divide), ("%", BinaryOperator::Remainder)],
    &[("+", BinaryOperator::Add), ("-", BinaryOperator::Subtract)],
    &[("<<", BinaryOperator::ShiftLeft), (">>", BinaryOperator::ShiftRight)],
    &[
        ("<", BinaryOperator::Less),
        ("<=", BinaryOperator::LessOrEqual),
        (">", BinaryOperator::Greater),
        (">=", BinaryOperator::GreaterOrEqual),
    ],
    &[("==", BinaryOperator::Equal), ("!=", BinaryOperator::NotEqual)],
    &[("&", BinaryOperator::BitAnd)],
    &[("^", BinaryOperator::BitXor)],
    &[("|", BinaryOperator::BitOr)],
    &[("&&", BinaryOperator::And)],
    &[("||", BinaryOperator::Or)],
];

impl BinaryOperator {
    /// An infix operator and its index in [`LEVELS`].
    pub(super) fn from_token(token: &[u8]) -> Option<(Self, usize)> {
        LEVELS.iter().enumerate().find_map(|(level, operators)| {
            operators.iter().find(|(text, _)| text.as_bytes() == token).map(|&(_, operator)| (operator, level))
        })
    }
}

impl Expression {
    pub(super) fn parse(lexer: &mut Lexer) -> Result<Self> {
        lexer.nested(|lexer| {
            let condition = infix(lexer, LEVELS.len())?;
            if !lexer.eat("?") {
                return Ok(condition);
            }
            let chosen = Self::parse(lexer)?;
            lexer.expect(":")?;
            Ok(Self::Conditional(Box::new([condition, chosen, Self::parse(lexer)?])))
        })
    }

    pub(super) fn parse_in_brackets(lexer: &mut Lexer) -> Result<Self> {
        lexer.expect("(")?;
        let inner = Self::parse(lexer)?;
        lexer.expect(")")?;
        Ok(inner)
    }

    pub(super) fn binary(operator: BinaryOperator, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new([left, right]))
    }

    /// Calls `visit` with each symbol whose value is used.
    pub fn for_each_symbol<'s>(&'s self, visit: &mut impl FnMut(&'s [u8])) {
        match self {
            Self::Symbol(name) => visit(name),
            Self::Unary(_, inner) | Self::Assert(inner, _) | Self::Relro(_, inner) => inner.for_each_symbol(visit),
            Self::Binary(_, operands) => {
                for operand in operands.iter() {
                    operand.for_each_symbol(visit);
                }
            }
            Self::Conditional(operands) => {
                for operand in operands.iter() {
                    operand.for_each_symbol(visit);
                }
            }
            _ => {}
        }
    }

    /// Whether the value is an address that moves with the load address, given which symbols are.
    pub fn is_address(&self, is_address: &impl Fn(&[u8]) -> bool) -> bool {
        match self {
            Self::Dot | Self::Assert(..) | Self::Relro(..) | Self::Query(NameFunction::Address, _) => true,
            Self::Symbol(name) => is_address(name),
            Self::Conditional(operands) => operands[1..].iter().any(|operand| operand.is_address(is_address)),
            Self::Binary(operator, operands) => {
                let left = operands[0].is_address(is_address);
                let right = operands[1].is_address(is_address);
                match operator {
                    BinaryOperator::Subtract => left && !right,
                    BinaryOperator::Align => left,
                    BinaryOperator::Add
                    | BinaryOperator::BitAnd
                    | BinaryOperator::BitOr
                    | BinaryOperator::Minimum
                    | BinaryOperator::Maximum => left || right,
                    _ => false,
                }
            }
            _ => false,
        }
    }
}

/// Operators tighter than `limit`.
fn infix(lexer: &mut Lexer, limit: usize) -> Result<Expression> {
    let mut left = primary(lexer)?;
    while let Some((operator, level)) = BinaryOperator::from_token(lexer.peek(TokenMode::Expression))
        && level < limit
    {
        lexer.token(TokenMode::Expression)?;
        lexer.count_operator()?;
        left = Expression::binary(operator, left, infix(lexer, level)?);
    }
    Ok(left)
}

fn primary(lexer: &mut Lexer) -> Result<Expression> {
    if lexer.peek(TokenMode::Expression) == b"(" {
        return Expression::parse_in_brackets(lexer);
    }
    if lexer.peek(TokenMode::Expression).starts_with(b"\"") {
        return lexer.name(TokenMode::Expression).map(Expression::Symbol);
    }
    let token = lexer.token(TokenMode::Expression)?;
    let mut prefix = |operator| Ok(Expression::Unary(operator, Box::new(lexer.nested(primary)?)));
    match &token[..] {
        b"-" => prefix(UnaryOperator::Negate),
        b"!" => prefix(UnaryOperator::Not),
        b"~" => prefix(UnaryOperator::Complement),
        b"+" => lexer.nested(primary),
        b"." => Ok(Expression::Dot),
        b"SIZEOF_HEADERS" => Ok(Expression::SizeOfHeaders),
        [b'0'..=b'9', ..] => number(&token)
            .map(Expression::Number)
            .ok_or_else(|| lexer.error(&format!("malformed number: {}", show(&token)))),
        [first, ..] if first.is_ascii_punctuation() && !b"_.$".contains(first) => {
            Err(lexer.error(&format!("an expression expected, but got {}", show(&token))))
        }
        _ if lexer.peek(TokenMode::Expression) == b"(" && token.iter().all(|byte| !byte.is_ascii_lowercase()) => {
            call(lexer, &token)
        }
        _ => Ok(Expression::Symbol(token)),
    }
}

fn call(lexer: &mut Lexer, function: &[u8]) -> Result<Expression> {
    let mut query = |query| lexer.name_in_brackets().map(|name| Expression::Query(query, name));
    match function {
        b"ADDR" => query(NameFunction::Address),
        b"LOADADDR" => query(NameFunction::LoadAddress),
        b"SIZEOF" => query(NameFunction::Size),
        b"ALIGNOF" => query(NameFunction::Alignment),
        b"DEFINED" => query(NameFunction::Defined),
        b"ORIGIN" => query(NameFunction::Origin),
        b"LENGTH" => query(NameFunction::Length),
        b"ASSERT" => assertion(lexer).map(|(condition, message)| Expression::Assert(Box::new(condition), message)),
        b"CONSTANT" => match &lexer.name_in_brackets()?[..] {
            b"MAXPAGESIZE" => Ok(Expression::MaximumPageSize),
            b"COMMONPAGESIZE" => Ok(Expression::CommonPageSize),
            other => Err(lexer.error(&format!("unknown constant: {}", show(other)))),
        },
        _ => call_with_values(lexer, function),
    }
}

fn call_with_values(lexer: &mut Lexer, function: &[u8]) -> Result<Expression> {
    lexer.expect("(")?;
    let first = Expression::parse(lexer)?;
    let second = if lexer.eat(",") { Some(Expression::parse(lexer)?) } else { None };
    lexer.expect(")")?;
    let align_dot = |alignment| Expression::binary(BinaryOperator::Align, Expression::Dot, alignment);
    Ok(match (function, second) {
        (b"ABSOLUTE", None) => Expression::Unary(UnaryOperator::Absolute, Box::new(first)),
        (b"LOG2CEIL", None) => Expression::Unary(UnaryOperator::Log2Ceiling, Box::new(first)),
        (b"ALIGN" | b"NEXT" | b"BLOCK", None) => align_dot(first),
        (b"DATA_SEGMENT_ALIGN", Some(_)) => Expression::Relro(RelroBound::Start, Box::new(align_dot(first))),
        (b"ALIGN", Some(alignment)) => Expression::binary(BinaryOperator::Align, first, alignment),
        (b"MIN", Some(second)) => Expression::binary(BinaryOperator::Minimum, first, second),
        (b"MAX", Some(second)) => Expression::binary(BinaryOperator::Maximum, first, second),
        (b"SEGMENT_START", Some(default)) => default,
        (b"DATA_SEGMENT_END", None) => Expression::Dot,
        (b"DATA_SEGMENT_RELRO_END", Some(_)) => {
            Expression::Relro(RelroBound::End, Box::new(align_dot(Expression::MaximumPageSize)))
        }
        _ => return Err(lexer.error(&format!("unknown function, or wrong number of arguments: {}", show(function)))),
    })
}

/// What follows `ASSERT`.
pub(super) fn assertion(lexer: &mut Lexer) -> Result<(Expression, String)> {
    lexer.expect("(")?;
    let condition = Expression::parse(lexer)?;
    lexer.expect(",")?;
    let message = show(&lexer.name(TokenMode::Pattern)?).into_owned();
    lexer.expect(")")?;
    Ok((condition, message))
}

/// A decimal number, or a hexadecimal one as `0x1f` or `1fh`. A final `k` or `m` multiplies it.
pub(super) fn number(token: &[u8]) -> Option<u64> {
    let text = std::str::from_utf8(token).ok()?.to_ascii_lowercase();
    let (text, scale) = if let Some(rest) = text.strip_suffix('k') {
        (rest, 1 << 10)
    } else if let Some(rest) = text.strip_suffix('m') {
        (rest, 1 << 20)
    } else {
        (&text[..], 1)
    };
    let value = match text.strip_prefix("0x").or_else(|| text.strip_suffix('h')) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    value.ok()?.checked_mul(scale)
}

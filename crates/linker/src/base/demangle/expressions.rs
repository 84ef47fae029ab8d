//! Parses the expressions in template arguments and `decltype`.
//!
//! GNU brackets every operand that is more than a name. LLVM brackets those that need it.

use std::mem;
use std::rc::Rc;

use super::cursor::Parser;
use super::operators::{Operator, Precedence, operator};
use super::tree::{Node, Tree, between, list, nested, sequence, text};

pub(super) struct Expression<'n> {
    pub tree: Tree<'n>,
    precedence: Precedence,
    /// Whether GNU leaves it bare as an operand.
    is_simple: bool,
}

impl<'n> Expression<'n> {
    fn new(precedence: Precedence, parts: impl Into<Vec<Tree<'n>>>) -> Self {
        Self { tree: sequence(parts), precedence, is_simple: false }
    }

    fn primary(tree: Tree<'n>) -> Self {
        Self { tree, precedence: Precedence::Primary, is_simple: false }
    }

    fn simple(tree: Tree<'n>) -> Self {
        Self { is_simple: true, ..Self::primary(tree) }
    }

    fn name(tree: Tree<'n>) -> Self {
        Self { is_simple: matches!(*tree, Node::Text(_) | Node::Nested { .. }), ..Self::primary(tree) }
    }
}

fn bracketed(inner: Tree<'_>) -> Tree<'_> {
    between("(", inner, ")")
}

impl<'n> Parser<'n> {
    pub fn expression(&mut self) -> Option<Expression<'n>> {
        self.descend(|parser| match (parser.peek(0), parser.peek(1)) {
            (b'L', _) => parser.literal(),
            (b'T', _) => Some(Expression::primary(parser.template_parameter()?)),
            (b'f', b'p') => parser.function_parameter(),
            (b'f', b'L') if parser.peek(2).is_ascii_digit() => parser.function_parameter(),
            (b'f', _) => parser.fold(),
            (b'0'..=b'9', _) | (b's', b'r') | (b'o' | b'd', b'n') => Some(Expression::name(parser.unresolved_name()?)),
            (b'u', _) => {
                parser.take(1)?;
                let name = text(parser.identifier()?);
                Some(Expression::new(
                    Precedence::Postfix,
                    [name, bracketed(list(parser.until_end(Self::template_argument)?))],
                ))
            }
            _ => parser.operation(),
        })
    }

    /// An expression that the caller puts in brackets of some kind.
    pub fn enclosed_expression(&mut self) -> Option<Tree<'n>> {
        let was_in_arguments = mem::take(&mut self.is_in_arguments);
        let expression = self.expression()?;
        self.is_in_arguments = was_in_arguments;
        Some(expression.tree)
    }

    fn enclosed_list(&mut self) -> Option<Tree<'n>> {
        self.until_end(Self::enclosed_expression).map(list)
    }

    /// LLVM leaves it bare if its precedence `fits`.
    fn operand(&mut self, fits: impl Fn(Precedence) -> bool) -> Option<Tree<'n>> {
        let Expression { tree, precedence, is_simple } = self.expression()?;
        Some(if self.either(is_simple, fits(precedence)) { tree } else { bracketed(tree) })
    }

    fn operation(&mut self) -> Option<Expression<'n>> {
        use Precedence::*;
        let code = self.take(2)?;
        Some(match code {
            "gs" => {
                let inner = self.expression()?;
                Expression::new(inner.precedence, [text("::"), inner.tree])
            }
            "sp" => Expression::primary(Rc::new(Node::Expansion(self.expression()?.tree))),
            "sZ" if self.is_gnu() => Expression::primary(Rc::new(Node::PackLength(self.expression()?.tree))),
            "sZ" if self.peek(0) == b'T' => {
                Expression::primary(between("sizeof...(", Rc::new(Node::Expansion(self.expression()?.tree)), ")"))
            }
            "sZ" => Expression::primary(between("sizeof... (", self.expression()?.tree, ")")),
            "sP" => Expression::primary(between("sizeof... (", list(self.until_end(Self::template_argument)?), ")")),
            "st" => Expression::new(Prefix, [text("sizeof "), bracketed(self.any_type()?)]),
            "at" => Expression::new(Prefix, [text("alignof "), bracketed(self.any_type()?)]),
            "ti" => Expression::new(Postfix, [text("typeid "), bracketed(self.any_type()?)]),
            "sz" => Expression::new(Prefix, [text("sizeof "), self.operand(|_| false)?]),
            "az" => Expression::new(Prefix, [text("alignof "), self.operand(|_| false)?]),
            "te" => Expression::new(Postfix, [text("typeid "), self.operand(|_| false)?]),
            "nx" => Expression::new(
                Prefix,
                [text(self.either("noexcept", "noexcept ")), bracketed(self.enclosed_expression()?)],
            ),
            "tw" => Expression::primary(between("throw ", self.operand(|_| true)?, "")),
            "tr" => Expression::primary(text("throw")),
            "il" => Expression::simple(between("{", self.enclosed_list()?, "}")),
            "tl" => Expression::simple(sequence([self.any_type()?, between("{", self.enclosed_list()?, "}")])),
            "di" => {
                let field = between(".", self.source_name()?, self.either("=", " = "));
                Expression::new(Primary, [field, self.operand(|_| true)?])
            }
            "sc" => self.named_cast("static_cast<")?,
            "dc" => self.named_cast("dynamic_cast<")?,
            "cc" => self.named_cast("const_cast<")?,
            "rc" => self.named_cast("reinterpret_cast<")?,
            "cv" => {
                let target = bracketed(self.any_type()?);
                let value = if self.eat("_") { bracketed(self.enclosed_list()?) } else { self.operand(|_| false)? };
                Expression::new(Cast, [target, value])
            }
            "cl" | "cp" => Expression::new(Postfix, [self.callee(code == "cp")?, bracketed(self.enclosed_list()?)]),
            "ix" => Expression::new(
                Postfix,
                [self.operand(|it| it < Postfix)?, between("[", self.enclosed_expression()?, "]")],
            ),
            "qu" => {
                let condition = self.operand(|it| it < Conditional)?;
                let chosen = between(self.either("?", " ? "), self.operand(|_| true)?, " : ");
                Expression::new(Conditional, [condition, chosen, self.operand(|it| it <= Assignment)?])
            }
            "nw" | "na" => self.allocation(self.either("new", operator(code)?.symbol))?,
            "rq" | "rQ" => self.requirements(code == "rQ")?,
            "ad" if self.is_gnu() && self.rest.starts_with("L_ZN") => self.address_of_member()?,
            _ => self.plain_operation(operator(code)?)?,
        })
    }

    fn plain_operation(&mut self, Operator { symbol, precedence }: Operator) -> Option<Expression<'n>> {
        let is_step = matches!(symbol, "++" | "--");
        if precedence == Precedence::Prefix || (is_step && self.eat("_")) {
            let space = if symbol.starts_with(char::is_alphabetic) { " " } else { "" };
            let operand = self.operand(|it| it < Precedence::Prefix)?;
            return Some(Expression::new(Precedence::Prefix, [text(symbol), text(space), operand]));
        }
        // A `>` must not seem to end a list of template arguments.
        let needs_brackets = self.either(symbol == ">", self.is_in_arguments && matches!(symbol, ">" | ">>"));
        let is_assignment = precedence == Precedence::Assignment;
        let left = self.operand(|it| if is_assignment { it <= Precedence::Or } else { it <= precedence })?;
        if is_step {
            return Some(Expression::new(precedence, [left, text(symbol)]));
        }
        let right = self.operand(|it| it < precedence || (is_assignment && it == precedence))?;
        let middle = if self.is_gnu() || precedence <= Precedence::Member {
            text(symbol)
        } else {
            between(if symbol == "," { "" } else { " " }, text(symbol), " ")
        };
        let whole = sequence([left, middle, right]);
        Some(Expression::new(precedence, [if needs_brackets { bracketed(whole) } else { whole }]))
    }

    /// GNU leaves out the signature of a function that is called.
    fn callee(&mut self, is_bracketed: bool) -> Option<Tree<'n>> {
        if !self.is_gnu() || !self.rest.starts_with("L_Z") {
            return self.operand(|it| it <= Precedence::Postfix && !is_bracketed);
        }
        let mut tree = self.literal()?.tree;
        if let Node::Function { name: Some(name), .. } = &*tree {
            tree = name.clone();
        }
        let callee = Expression::name(tree);
        Some(if callee.is_simple { callee.tree } else { bracketed(callee.tree) })
    }

    /// GNU leaves out the signature of a plain member function whose address is taken.
    fn address_of_member(&mut self) -> Option<Expression<'n>> {
        let is_qualified = b"rVKRO".contains(&self.peek(4));
        let member = self.literal()?;
        let operand = match &*member.tree {
            Node::Function { name: Some(name), .. } if name.arguments().is_none() && !is_qualified => name.clone(),
            _ if member.is_simple => member.tree,
            _ => bracketed(member.tree),
        };
        Some(Expression::new(Precedence::Prefix, [text("&"), operand]))
    }

    fn named_cast(&mut self, keyword: &'n str) -> Option<Expression<'n>> {
        let target = between(keyword, self.any_type()?, ">");
        Some(Expression::new(Precedence::Postfix, [target, bracketed(self.enclosed_expression()?)]))
    }

    fn allocation(&mut self, keyword: &'n str) -> Option<Expression<'n>> {
        let mut placement = Vec::new();
        while !self.eat("_") {
            placement.push(self.enclosed_expression()?);
        }
        let mut parts = vec![text(keyword)];
        if !placement.is_empty() {
            parts.push(between(self.either(" (", "("), list(placement), ")"));
        }
        parts.push(between(" ", self.any_type()?, ""));
        if self.eat("pi") {
            let is_shown = self.is_gnu() || self.peek(0) != b'E';
            let initializers = bracketed(self.enclosed_list()?);
            parts.extend(is_shown.then_some(initializers));
        } else if !self.eat("E") {
            parts.push(self.expression()?.tree);
        }
        Some(Expression::new(Precedence::Prefix, parts))
    }

    fn requirements(&mut self, has_parameters: bool) -> Option<Expression<'n>> {
        let mut parts = vec![text("requires")];
        if has_parameters {
            parts.push(between(" (", list(self.parameters(|parser| parser.peek(0) == b'_')?), ")"));
            self.expect("_")?;
        }
        parts.push(between(" {", sequence(self.until_end(Self::requirement)?), " }"));
        Some(Expression::new(Precedence::Primary, parts))
    }

    fn requirement(&mut self) -> Option<Tree<'n>> {
        match self.take(1)? {
            "T" => Some(between(" typename ", self.any_type()?, ";")),
            "Q" => Some(between(" requires ", self.enclosed_expression()?, ";")),
            "X" => {
                let mut parts = vec![self.enclosed_expression()?];
                if matches!(self.peek(0), b'N' | b'R') {
                    parts[0] = between("{", parts[0].clone(), "}");
                }
                if self.eat("N") {
                    parts.push(text(" noexcept"));
                }
                if self.eat("R") {
                    parts.push(between(" -> ", self.name(false)?.tree, ""));
                }
                Some(between(" ", sequence(parts), ";"))
            }
            _ => None,
        }
    }

    fn fold(&mut self) -> Option<Expression<'n>> {
        let code = self.take(2)?;
        let space = self.either("", " ");
        let symbol = between(space, text(operator(self.take(2)?)?.symbol), space);
        let initial = |parser: &mut Self| parser.operand(|it| it <= Precedence::Cast);
        let pack = |parser: &mut Self| {
            if parser.is_gnu() {
                return parser.operand(|_| false);
            }
            Some(bracketed(Rc::new(Node::Expansion(parser.enclosed_expression()?))))
        };
        let parts = match code {
            "fl" => vec![text("..."), symbol, pack(self)?],
            "fr" => vec![pack(self)?, symbol, text("...")],
            "fL" => vec![initial(self)?, symbol.clone(), text("..."), symbol, pack(self)?],
            "fR" => vec![pack(self)?, symbol.clone(), text("..."), symbol, initial(self)?],
            _ => return None,
        };
        Some(Expression::primary(bracketed(sequence(parts))))
    }

    fn function_parameter(&mut self) -> Option<Expression<'n>> {
        if self.eat("fpT") {
            return Some(Expression::simple(text("this")));
        }
        if self.take(2)? == "fL" {
            self.digits();
            self.expect("p")?;
        }
        self.qualifiers();
        let name = match self.index(10)? {
            index if self.is_gnu() => format!("{{parm#{}}}", index + 1),
            0 => "fp".to_owned(),
            index => format!("fp{}", index - 1),
        };
        Some(Expression::simple(text(name)))
    }

    fn literal(&mut self) -> Option<Expression<'n>> {
        self.expect("L")?;
        if self.eat("_Z") || self.eat("Z") {
            let symbol = self.encoding(true)?;
            self.expect("E")?;
            return Some(Expression::name(symbol));
        }
        let code = self.rest;
        let kind = self.any_type()?;
        let code = &code[..code.len() - self.rest.len()];
        let sign = text(if self.eat("n") { "-" } else { "" });
        let value = self.take_while(|&byte| byte != b'E');
        self.expect("E")?;
        let suffixes = [("i", ""), ("j", "u"), ("l", "l"), ("m", "ul"), ("x", "ll"), ("y", "ull")];
        if let Some(&(_, suffix)) = suffixes.iter().find(|(other, _)| *other == code) {
            return Some(Expression::new(Precedence::Primary, [sign, text(value), text(suffix)]));
        }
        Some(Expression::primary(match (code, value) {
            ("b", "0") => text("false"),
            ("b", "1") => text("true"),
            ("Dn", _) if !self.is_gnu() => text("nullptr"),
            (_, "") => self.either(kind.clone(), between("\"<", kind, ">\"")),
            ("f", _) if !self.is_gnu() => {
                text(hexadecimal(f32::from_bits(u32::from_str_radix(value, 16).ok()?).into()) + "f")
            }
            ("d", _) if !self.is_gnu() => text(hexadecimal(f64::from_bits(u64::from_str_radix(value, 16).ok()?))),
            ("f" | "d" | "e" | "g", _) => sequence([bracketed(kind), between("[", text(value), "]")]),
            _ => sequence([bracketed(kind), sign, text(value)]),
        }))
    }

    /// A name whose meaning depends on template parameters.
    fn unresolved_name(&mut self) -> Option<Tree<'n>> {
        let mut scope = None;
        if self.eat("sr") {
            scope = Some(self.unresolved_scope()?);
        }
        let mut name = if self.eat("dn") {
            let class = if self.peek(0).is_ascii_digit() { self.source_name()? } else { self.any_type()? };
            between("~", class, "")
        } else {
            self.eat("on");
            self.unqualified_name()?.tree
        };
        if let Some(scope) = scope {
            name = nested(scope, name);
        }
        self.with_any_arguments(name)
    }

    fn unresolved_scope(&mut self) -> Option<Tree<'n>> {
        // GNU reads a nested scope as a type, all of whose parts can be referred to again. For LLVM only the first can.
        let first = if self.peek(0).is_ascii_digit() && !self.has_old_scopes {
            self.unresolved_level()?
        } else if !self.is_gnu() && !self.has_old_scopes && self.eat("N") {
            self.unresolved_type()?
        } else if self.is_gnu() || self.has_old_scopes {
            return self.any_type();
        } else {
            return self.unresolved_type();
        };
        let mut parts = vec![first];
        for level in self.until_end(Self::unresolved_level)? {
            parts.extend([text("::"), level]);
        }
        Some(sequence(parts))
    }

    fn unresolved_type(&mut self) -> Option<Tree<'n>> {
        let tree = match self.peek(0) {
            b'T' => self.template_parameter().and_then(|tree| self.remember(tree))?,
            b'D' => self.decltype().and_then(|tree| self.remember(tree))?,
            _ => self.substitution()?,
        };
        self.with_any_arguments(tree)
    }

    fn unresolved_level(&mut self) -> Option<Tree<'n>> {
        let name = self.source_name()?;
        self.with_any_arguments(name)
    }

    fn with_any_arguments(&mut self, name: Tree<'n>) -> Option<Tree<'n>> {
        if self.peek(0) == b'I' { self.with_arguments(name, false) } else { Some(name) }
    }
}

/// As `printf` writes a finite number with `%a`.
fn hexadecimal(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let fraction = format!(".{:013x}", value.to_bits() & ((1 << 52) - 1));
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    let exponent = if value == 0.0 { 0 } else { ((value.to_bits() >> 52) as i32 & 0x7ff).max(1) - 1023 };
    format!("{sign}0x{}{fraction}p{exponent:+}", u8::from(value.is_normal()))
}

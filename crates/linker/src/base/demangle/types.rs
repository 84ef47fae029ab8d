//! Parses types and template arguments.

use std::mem;
use std::rc::Rc;

use super::cursor::Parser;
use super::tree::{Node, PointerKind, Tree, between, list, sequence, text};

impl<'n> Parser<'n> {
    pub fn any_type(&mut self) -> Option<Tree<'n>> {
        if let Some(name) = self.builtin_type() {
            return Some(name);
        }
        if self.peek(0) == b'S' && self.peek(1) != b't' {
            let earlier = self.substitution()?;
            if self.peek(0) != b'I' || self.is_in_conversion && matches!(*earlier, Node::Parameter { .. }) {
                return Some(earlier);
            }
            let instance = self.with_arguments(earlier, false)?;
            return self.remember(instance);
        }
        let tree = self.descend(Self::compound_type)?;
        self.remember(tree)
    }

    fn builtin_type(&mut self) -> Option<Tree<'n>> {
        if self.peek(1) == b'F' && self.peek(0) == b'D' {
            self.take(2)?;
            let bits = self.digits();
            return Some(match self.take(1)? {
                "b" => text("std::bfloat16_t"),
                "x" => between("_Float", text(bits), "x"),
                _ => between("_Float", text(bits), ""),
            });
        }
        let length = if self.peek(0) == b'D' { 2 } else { 1 };
        let name = match self.rest.get(..length)? {
            "v" => "void",
            "w" => "wchar_t",
            "b" => "bool",
            "c" => "char",
            "a" => "signed char",
            "h" => "unsigned char",
            "s" => "short",
            "t" => "unsigned short",
            "i" => "int",
            "j" => "unsigned int",
            "l" => "long",
            "m" => "unsigned long",
            "x" => "long long",
            "y" => "unsigned long long",
            "n" => "__int128",
            "o" => "unsigned __int128",
            "f" => "float",
            "d" => "double",
            "e" => "long double",
            "g" => "__float128",
            "z" => "...",
            "Df" => "decimal32",
            "Dd" => "decimal64",
            "De" => "decimal128",
            "Dh" => "half",
            "Du" => "char8_t",
            "Ds" => "char16_t",
            "Di" => "char32_t",
            "Da" => "auto",
            "Dc" => "decltype(auto)",
            "Dn" => self.either("decltype(nullptr)", "std::nullptr_t"),
            _ => return None,
        };
        self.take(length)?;
        Some(text(name))
    }

    /// A type that can be referred to again.
    fn compound_type(&mut self) -> Option<Tree<'n>> {
        let qualifiers = self.qualifiers();
        if matches!((self.peek(0), self.peek(1)), (b'F', _) | (b'D', b'o' | b'O' | b'w' | b'x')) {
            return self.function_type(qualifiers);
        }
        let node = if !qualifiers.is_empty() {
            Node::Qualified { inner: self.any_type()?, qualifiers: qualifiers.into() }
        } else if let Some(kind) = self.pointer_kind()? {
            let inner = self.any_type()?;
            let is_reference = matches!(kind, PointerKind::Reference | PointerKind::RvalueReference);
            Node::Pointer { kind, inner: if is_reference && self.is_gnu() { self.pinned(inner) } else { inner } }
        } else if self.eat("C") {
            Node::Qualified { inner: self.any_type()?, qualifiers: self.either(" _Complex", " complex").into() }
        } else if self.eat("G") {
            Node::Qualified { inner: self.any_type()?, qualifiers: self.either(" _Imaginary", " imaginary").into() }
        } else if self.peek(1).is_ascii_digit() && self.eat("U") {
            let qualifiers = format!(" {}", self.identifier()?).into();
            Node::Qualified { inner: self.any_type()?, qualifiers }
        } else if self.eat("A") {
            Node::Array { length: self.length()?, element: self.any_type()? }
        } else if self.eat("Dp") {
            Node::Expansion(self.any_type()?)
        } else {
            return self.named_type();
        };
        Some(Rc::new(node))
    }

    /// For GNU, a template parameter under a reference keeps the meaning that it had under its first one.
    fn pinned(&mut self, target: Tree<'n>) -> Tree<'n> {
        let Node::Parameter { index, .. } = *target else { return target };
        let pin = || Rc::new(Node::Parameter { index, bound: self.arguments.get(index).cloned() });
        self.pinned.entry(Rc::as_ptr(&target)).or_insert_with(pin).clone()
    }

    /// The inner `None` is for a type that is no pointer.
    fn pointer_kind(&mut self) -> Option<Option<PointerKind<'n>>> {
        Some(if self.eat("P") {
            Some(PointerKind::Plain)
        } else if self.eat("R") {
            Some(PointerKind::Reference)
        } else if self.eat("O") {
            Some(PointerKind::RvalueReference)
        } else if self.eat("M") {
            Some(PointerKind::MemberOf(self.any_type()?))
        } else {
            None
        })
    }

    fn named_type(&mut self) -> Option<Tree<'n>> {
        if self.eat("Dv") {
            self.eat("_");
            let length = between(self.either(" __vector(", " vector["), self.length()?, self.either(")", "]"));
            return Some(sequence([self.any_type()?, length]));
        }
        for (code, keyword) in [("DB", "_BitInt("), ("DU", "unsigned _BitInt(")] {
            if self.eat(code) {
                return Some(between(keyword, self.length()?, ")"));
            }
        }
        for (code, keyword) in [("Ts", "struct "), ("Tu", "union "), ("Te", "enum ")] {
            if self.eat(code) {
                return Some(between(keyword, self.name(false)?.tree, ""));
            }
        }
        for (code, placeholder) in [("Dk", " auto"), ("DK", " decltype(auto)")] {
            if self.eat(code) {
                return Some(between("", self.name(false)?.tree, placeholder));
            }
        }
        if self.eat("u") {
            let name = text(self.identifier()?);
            if !self.eat("I") {
                return Some(name);
            }
            return Some(sequence([name, between("(", list(self.until_end(Self::template_argument)?), ")")]));
        }
        match self.peek(0) {
            b'D' => self.decltype(),
            b'T' => {
                let parameter = self.template_parameter()?;
                if self.peek(0) != b'I' || self.is_in_conversion {
                    return Some(parameter);
                }
                self.remember(parameter.clone())?;
                self.with_arguments(parameter, false)
            }
            b'0'..=b'9' | b'N' | b'Z' | b'S' | b'U' | b'W' | b'L' => Some(self.name(false)?.tree),
            _ => None,
        }
    }

    /// The length of an array or the like, with the `_` that ends it.
    fn length(&mut self) -> Option<Tree<'n>> {
        let is_number = matches!(self.peek(0), b'0'..=b'9' | b'_');
        let length = if is_number { text(self.digits()) } else { self.enclosed_expression()? };
        self.expect("_")?;
        Some(length)
    }

    pub fn qualifiers(&mut self) -> String {
        let mut qualifiers = String::new();
        for (code, word) in [("r", " restrict"), ("V", " volatile"), ("K", " const")] {
            if self.eat(code) {
                qualifiers.insert_str(0, word);
            }
        }
        qualifiers
    }

    pub fn reference_qualifier(&mut self) -> &'static str {
        if self.eat("R") {
            " &"
        } else if self.eat("O") {
            " &&"
        } else {
            ""
        }
    }

    fn function_type(&mut self, qualifiers: String) -> Option<Tree<'n>> {
        let mut exceptions = text("");
        if self.eat("Do") {
            exceptions = text(" noexcept");
        } else if self.eat("DO") {
            exceptions = between(" noexcept(", self.enclosed_expression()?, ")");
            self.expect("E")?;
        } else if self.eat("Dw") {
            exceptions = between(" throw(", list(self.until_end(Self::any_type)?), ")");
        }
        let transactions = if self.eat("Dx") && self.is_gnu() { " transaction_safe" } else { "" };
        self.expect("F")?;
        // This marks `extern "C"`.
        self.eat("Y");
        let result = Some(self.any_type()?);
        let parameters = self.parameters(|parser| ["E", "RE", "OE"].iter().any(|end| parser.rest.starts_with(end)))?;
        let reference = text(self.reference_qualifier());
        self.expect("E")?;
        let suffix = if self.is_gnu() {
            sequence([text(transactions), exceptions, text(qualifiers), reference])
        } else {
            sequence([text(qualifiers), reference, exceptions])
        };
        Some(Rc::new(Node::Function { name: None, result, parameters: list(parameters), suffix }))
    }

    pub fn parameters(&mut self, is_at_end: impl Fn(&Self) -> bool) -> Option<Vec<Tree<'n>>> {
        let mut parameters = Vec::new();
        // A lone `void` stands for none.
        self.eat("v");
        while !is_at_end(self) {
            parameters.push(self.any_type()?);
        }
        Some(parameters)
    }

    pub fn decltype(&mut self) -> Option<Tree<'n>> {
        if !self.eat("Dt") {
            self.expect("DT")?;
        }
        let inner = self.enclosed_expression()?;
        self.expect("E")?;
        Some(between(self.either("decltype (", "decltype("), inner, ")"))
    }

    pub fn template_parameter(&mut self) -> Option<Tree<'n>> {
        let start = self.rest;
        self.expect("T")?;
        if self.eat("L") {
            self.index(10)?;
        }
        let index = self.index(10)?;
        if self.is_in_constraint {
            // The arguments of enclosing templates are not known, so the parameter keeps its code.
            return Some(text(&start[..start.len() - self.rest.len() - 1]));
        }
        let bound = if self.is_in_conversion { None } else { self.arguments.get(index).cloned() };
        if self.is_in_lambda && (bound.is_some() || !self.is_gnu()) {
            return Some(bound.unwrap_or_else(|| text("auto")));
        }
        Some(Rc::new(Node::Parameter { index, bound }))
    }

    /// The expression after `requires`.
    pub fn constraint(&mut self) -> Option<Tree<'n>> {
        let was_in_constraint = mem::replace(&mut self.is_in_constraint, true);
        let constraint = self.enclosed_expression()?;
        self.is_in_constraint = was_in_constraint;
        Some(constraint)
    }

    /// If it `binds`, template parameters stand for these arguments from now on.
    pub fn with_arguments(&mut self, name: Tree<'n>, binds: bool) -> Option<Tree<'n>> {
        self.expect("I")?;
        let identifier = self.last_identifier;
        let was_in_arguments = mem::replace(&mut self.is_in_arguments, true);
        let mut arguments = Vec::new();
        if binds {
            self.arguments.clear();
        }
        while !self.eat("E") {
            if self.eat("Q") {
                self.constraint()?;
                continue;
            }
            let argument = self.template_argument()?;
            if binds {
                self.arguments.push(argument.clone());
            }
            arguments.push(argument);
        }
        self.last_identifier = identifier;
        self.is_in_arguments = was_in_arguments;
        Some(Rc::new(Node::Template { name, arguments }))
    }

    pub fn template_argument(&mut self) -> Option<Tree<'n>> {
        self.descend(|parser| {
            if parser.is_at_parameter_declaration() {
                parser.parameter_declaration()?;
            }
            if parser.eat("X") {
                let value = parser.expression()?.tree;
                parser.expect("E")?;
                Some(value)
            } else if parser.eat("J") || parser.eat("I") {
                Some(Rc::new(Node::Pack(parser.until_end(Self::template_argument)?)))
            } else if parser.peek(0) == b'L' {
                Some(parser.expression()?.tree)
            } else {
                parser.any_type()
            }
        })
    }

    pub fn is_at_parameter_declaration(&self) -> bool {
        self.peek(0) == b'T' && b"yknpt".contains(&self.peek(1))
    }

    /// All of a template parameter's declaration that comes before its name.
    pub fn parameter_declaration(&mut self) -> Option<Tree<'n>> {
        self.descend(|parser| match parser.take(2)? {
            "Ty" => Some(text("typename ")),
            "Tk" => Some(between("", parser.name(false)?.tree, " ")),
            "Tn" => Some(between("", parser.any_type()?, " ")),
            "Tp" => Some(between("", parser.parameter_declaration()?, "...")),
            "Tt" => Some(between("template<", list(parser.until_end(Self::parameter_declaration)?), "> typename ")),
            _ => None,
        })
    }
}

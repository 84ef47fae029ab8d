//! Parses symbols: functions, variables, the compiler's own tables, and the names in them.

use std::mem;
use std::rc::Rc;

use super::cursor::Parser;
use super::operators::operator;
use super::tree::{Node, Tree, between, list, nested, sequence, text};

pub(super) struct Name<'n> {
    pub tree: Tree<'n>,
    /// Those of a member function, such as ` const &`.
    qualifiers: String,
    /// A constructor, a destructor or a conversion has no result type, even if it is a template.
    lacks_result: bool,
    /// Whether the first parameter is written `this T`.
    has_explicit_object: bool,
}

impl<'n> Name<'n> {
    fn plain(tree: Tree<'n>) -> Self {
        Self { tree, qualifiers: String::new(), lacks_result: false, has_explicit_object: false }
    }
}

impl<'n> Parser<'n> {
    /// All that follows `_Z`.
    pub fn symbol(&mut self) -> Option<Tree<'n>> {
        let mut parts = vec![self.encoding(true)?];
        while self.peek(0) == b'.' {
            let suffix = self.take(self.either(clone_suffix_length(self.rest), self.rest.len()))?;
            parts.push(between(self.either(" [clone ", " ("), text(suffix), self.either("]", ")")));
        }
        self.rest.is_empty().then(|| sequence(parts))
    }

    /// A function or a variable. Its template parameters are its own.
    pub fn encoding(&mut self, shows_result: bool) -> Option<Tree<'n>> {
        let outer = mem::take(&mut self.arguments);
        let was_in_lambda = mem::take(&mut self.is_in_lambda);
        let tree = self.descend(|parser| match parser.peek(0) {
            b'T' | b'G' => parser.special_name(),
            _ => parser.function_or_variable(shows_result),
        });
        self.arguments = outer;
        self.is_in_lambda = was_in_lambda;
        tree
    }

    fn function_or_variable(&mut self, shows_result: bool) -> Option<Tree<'n>> {
        let name = self.name(true)?;
        let is_at_end = |parser: &Self| matches!(parser.peek(0), 0 | b'E' | b'.' | b'Q');
        if is_at_end(self) {
            return Some(name.tree);
        }
        let mut suffix = vec![text(name.qualifiers)];
        if self.eat("Ua9enable_ifI") {
            suffix.push(between(" [enable_if:", list(self.until_end(Self::template_argument)?), "]"));
        }
        let mut result = None;
        if name.tree.arguments().is_some() && !name.lacks_result {
            result = Some(self.any_type()?);
        }
        let mut parameters = self.parameters(is_at_end)?;
        if name.has_explicit_object {
            let object = parameters.first_mut()?;
            *object = between("this ", object.clone(), "");
        }
        if self.eat("Q") {
            suffix.push(between(" requires ", self.constraint()?, ""));
        }
        let result = if shows_result { result } else { None };
        Some(Rc::new(Node::Function {
            name: Some(name.tree),
            result,
            parameters: list(parameters),
            suffix: sequence(suffix),
        }))
    }

    fn special_name(&mut self) -> Option<Tree<'n>> {
        let (label, subject) = match self.take(2)? {
            "TV" => ("vtable for ", self.any_type()?),
            "TT" => ("VTT for ", self.any_type()?),
            "TI" => ("typeinfo for ", self.any_type()?),
            "TS" => ("typeinfo name for ", self.any_type()?),
            "TA" => ("template parameter object for ", self.template_argument()?),
            "TH" => (
                self.either("TLS init function for ", "thread-local initialization routine for "),
                self.name(false)?.tree,
            ),
            "TW" => {
                (self.either("TLS wrapper function for ", "thread-local wrapper routine for "), self.name(false)?.tree)
            }
            "GV" => ("guard variable for ", self.name(false)?.tree),
            "GA" => ("hidden alias for ", self.encoding(true)?),
            "GT" if self.eat("t") => ("transaction clone for ", self.encoding(true)?),
            "GT" if self.eat("n") => ("non-transaction clone for ", self.encoding(true)?),
            "Th" => ("non-virtual thunk to ", self.thunk_target(1)?),
            "Tv" => ("virtual thunk to ", self.thunk_target(2)?),
            "Tc" => {
                for _ in 0..2 {
                    let count = if self.take(1)? == "v" { 2 } else { 1 };
                    self.skip_offsets(count)?;
                }
                ("covariant return thunk to ", self.encoding(true)?)
            }
            "TC" => {
                let whole = self.any_type()?;
                self.skip_offsets(1)?;
                ("construction vtable for ", sequence([self.any_type()?, text("-in-"), whole]))
            }
            "GR" => {
                let name = self.name(false)?.tree;
                self.take_while(u8::is_ascii_alphanumeric);
                self.eat("_");
                (self.either("reference temporary #0 for ", "reference temporary for "), name)
            }
            _ => return None,
        };
        Some(between(label, subject, ""))
    }

    fn thunk_target(&mut self, offsets: usize) -> Option<Tree<'n>> {
        self.skip_offsets(offsets)?;
        self.encoding(true)
    }

    fn skip_offsets(&mut self, count: usize) -> Option<()> {
        for _ in 0..count {
            self.eat("n");
            self.digits();
            self.expect("_")?;
        }
        Some(())
    }

    /// If it `binds`, template parameters stand for its arguments from now on.
    pub fn name(&mut self, binds: bool) -> Option<Name<'n>> {
        if self.eat("N") {
            return self.descend(|parser| parser.nested_name(binds));
        }
        if self.eat("Z") {
            return self.descend(|parser| parser.local_name(binds));
        }
        let is_in_std = self.eat("St");
        let is_substituted = !is_in_std && self.peek(0) == b'S';
        let mut name = if is_substituted { Name::plain(self.substitution()?) } else { self.unqualified_name()? };
        if is_in_std {
            name.tree = nested(text("std"), name.tree);
        }
        if self.peek(0) == b'I' {
            if !is_substituted {
                self.remember(name.tree.clone())?;
            }
            name.tree = self.with_arguments(name.tree, binds)?;
        }
        Some(name)
    }

    fn nested_name(&mut self, binds: bool) -> Option<Name<'n>> {
        let has_explicit_object = self.eat("H");
        let qualifiers = self.qualifiers() + self.reference_qualifier();
        let mut lacks_result = false;
        let mut so_far: Option<Tree<'n>> = None;
        loop {
            let is_substituted = self.peek(0) == b'S';
            let tree = match (self.peek(0), self.peek(1), so_far) {
                (b'S', b't', None) => text(self.take(2).map(|_| "std")?),
                (b'S', _, None) => self.substitution()?,
                (b'T', _, None) => self.template_parameter()?,
                (b'D', b't' | b'T', None) => self.decltype()?,
                (b'I', _, Some(name)) => self.with_arguments(name, binds)?,
                (_, _, scope) => {
                    let name = self.unqualified_name()?;
                    lacks_result = name.lacks_result;
                    scope.into_iter().fold(name.tree, |name, scope| nested(scope, name))
                }
            };
            // This marks a variable whose initializer holds a lambda.
            self.eat("M");
            if self.eat("E") {
                return Some(Name { tree, qualifiers, lacks_result, has_explicit_object });
            }
            so_far = Some(if is_substituted { tree } else { self.remember(tree)? });
        }
    }

    /// Something inside a function.
    fn local_name(&mut self, binds: bool) -> Option<Name<'n>> {
        let mut scope = self.encoding(!self.is_gnu())?;
        self.expect("E")?;
        if self.eat("d") {
            let number = self.index(10)? + 1;
            if self.is_gnu() {
                scope = nested(scope, text(format!("{{default arg#{number}}}")));
            }
        }
        let is_literal = !self.peek(1).is_ascii_lowercase() && self.eat("s");
        let name = if is_literal { Name::plain(text("string literal")) } else { self.name(binds)? };
        self.skip_discriminator();
        Some(Name { tree: nested(scope, name.tree), ..name })
    }

    /// It numbers the things of one name in a function, and is not shown.
    fn skip_discriminator(&mut self) {
        if self.peek(0) == b'_' && self.peek(1).is_ascii_digit() {
            self.take(2);
        } else if self.peek(2).is_ascii_digit() && self.eat("__") {
            self.digits();
            self.eat("_");
        }
    }

    pub fn unqualified_name(&mut self) -> Option<Name<'n>> {
        let mut module = String::new();
        while self.eat("W") {
            let separator = if self.eat("P") { ":" } else { "." };
            module += if module.is_empty() { "@" } else { separator };
            module += self.identifier()?;
            self.remember(text(""))?;
        }
        // This marks internal linkage.
        self.eat("L");
        let lacks_result = matches!((self.peek(0), self.peek(1)), (b'C', _) | (b'D', b'0'..=b'9') | (b'c', b'v'));
        let mut tree = match self.peek(0) {
            b'0'..=b'9' => self.source_name()?,
            b'U' => self.descend(Self::unnamed_type)?,
            b'D' if self.eat("DC") => between("[", list(self.until_end(Self::source_name)?), "]"),
            b'C' | b'D' => self.constructor_or_destructor()?,
            _ => self.operator_name()?,
        };
        let mut suffix = module;
        while self.eat("B") {
            suffix += &format!("[abi:{}]", self.identifier()?);
        }
        if !suffix.is_empty() {
            tree = sequence([tree, text(suffix)]);
        }
        Some(Name { lacks_result, ..Name::plain(tree) })
    }

    pub fn source_name(&mut self) -> Option<Tree<'n>> {
        let identifier = self.identifier()?;
        self.last_identifier = if identifier.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { identifier };
        Some(text(self.last_identifier))
    }

    fn constructor_or_destructor(&mut self) -> Option<Tree<'n>> {
        let class = self.last_identifier;
        if self.eat("CI") {
            // GNU names an inherited constructor after the base class.
            self.take(1)?;
            self.any_type()?;
            return Some(text(self.either(self.last_identifier, class)));
        }
        let prefix = if self.take(2)?.starts_with('D') { "~" } else { "" };
        Some(between(prefix, text(class), ""))
    }

    fn operator_name(&mut self) -> Option<Tree<'n>> {
        match self.take(2)? {
            "cv" => {
                let was_in_conversion = mem::replace(&mut self.is_in_conversion, true);
                let target = self.any_type()?;
                self.is_in_conversion = was_in_conversion;
                Some(between("operator ", target, ""))
            }
            "li" => Some(between("operator\"\" ", self.source_name()?, "")),
            code => {
                let symbol = operator(code)?.symbol;
                let is_word = symbol.starts_with(char::is_alphabetic);
                Some(between(if is_word { "operator " } else { "operator" }, text(symbol), ""))
            }
        }
    }

    fn unnamed_type(&mut self) -> Option<Tree<'n>> {
        let identifier = self.last_identifier;
        let signature = match self.take(2)? {
            "Ut" => None,
            "Ul" => Some(self.lambda_signature()?),
            _ => return None,
        };
        // LLVM's destructor of such a type has no name.
        self.last_identifier = self.either(if signature.is_some() { self.last_identifier } else { identifier }, "");
        let index = self.index(10)?;
        if self.is_gnu() {
            let kind = signature.map_or(text("unnamed type"), |signature| between("lambda", signature, ""));
            return Some(sequence([text("{"), kind, text(format!("#{}}}", index + 1))]));
        }
        let number = index.checked_sub(1).map_or(String::new(), |number| number.to_string());
        Some(match signature {
            Some(signature) => sequence([text(format!("'lambda{number}'")), signature]),
            None => text(format!("'unnamed{number}'")),
        })
    }

    fn lambda_signature(&mut self) -> Option<Tree<'n>> {
        let outer = mem::take(&mut self.arguments);
        let was_in_lambda = mem::replace(&mut self.is_in_lambda, true);
        let mut declarations = Vec::new();
        while self.is_at_parameter_declaration() {
            let kind = self.parameter_declaration()?;
            let index = declarations.len();
            let number = if self.is_gnu() { Some(index) } else { index.checked_sub(1) };
            let name = text(number.map_or("$T".to_owned(), |number| format!("$T{number}")));
            self.arguments.push(name.clone());
            declarations.push(sequence([kind, name]));
        }
        let mut parts = Vec::new();
        if !declarations.is_empty() {
            parts.push(between("<", list(declarations), ">"));
        }
        let parameters = list(self.parameters(|parser| matches!(parser.peek(0), b'E' | b'Q'))?);
        parts.push(between("(", Rc::new(Node::LambdaParameters(parameters)), ")"));
        if self.eat("Q") {
            parts.push(between(" requires ", self.constraint()?, ""));
        }
        self.expect("E")?;
        self.arguments = outer;
        self.is_in_lambda = was_in_lambda;
        Some(sequence(parts))
    }

    /// An earlier part of the name, or one of the standard library's that have a short form.
    pub fn substitution(&mut self) -> Option<Tree<'n>> {
        self.expect("S")?;
        if !self.peek(0).is_ascii_lowercase() {
            let index = self.index(36)?;
            let tree = self.substitutions.get(index)?.clone();
            if !self.is_gnu() {
                self.last_identifier = last_identifier_of(&tree).unwrap_or(self.last_identifier);
            }
            return Some(tree);
        }
        let (short, class) = match self.take(1)? {
            "a" => ("allocator", "allocator"),
            "b" => ("basic_string", "basic_string"),
            "s" => ("string", "basic_string"),
            "i" => ("istream", "basic_istream"),
            "o" => ("ostream", "basic_ostream"),
            "d" => ("iostream", "basic_iostream"),
            _ => return None,
        };
        self.last_identifier = class;
        let is_before_constructor = matches!(self.peek(0), b'C' | b'D') && self.peek(1).is_ascii_digit();
        if short == class || !is_before_constructor {
            return Some(nested(text("std"), text(short)));
        }
        let mut arguments = vec![text("char"), text("std::char_traits<char>")];
        if short == "string" {
            arguments.push(text("std::allocator<char>"));
        }
        Some(Rc::new(Node::Template { name: nested(text("std"), text(class)), arguments }))
    }
}

fn last_identifier_of<'n>(name: &Node<'n>) -> Option<&'n str> {
    match name {
        Node::Text(std::borrow::Cow::Borrowed(identifier)) => Some(identifier),
        Node::Nested { name, .. } | Node::Template { name, .. } => last_identifier_of(name),
        _ => None,
    }
}

/// GNU shows `.part.0.cold` as two clones: each is a word and the numbers after it.
fn clone_suffix_length(suffixes: &str) -> usize {
    let starts_word = |&(dot, _): &(usize, &str)| !suffixes[dot + 1..].starts_with(|next: char| next.is_ascii_digit());
    suffixes.match_indices('.').skip(1).find(starts_word).map_or(suffixes.len(), |(dot, _)| dot)
}

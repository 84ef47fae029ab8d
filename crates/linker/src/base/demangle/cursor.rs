//! The parser's state, and the tokens of a mangled name. Its methods give `None` for a name that is not well formed.

use std::collections::HashMap;

use super::tree::{Node, Spelling, Tree};

// These two bound the depth of a tree, and so the stack that parsing and dropping it take.
const MAXIMUM_DEPTH: usize = 256;
const MAXIMUM_SUBSTITUTIONS: usize = 2048;

pub(super) struct Parser<'n> {
    pub rest: &'n str,
    spelling: Spelling,
    /// Whether `sr1A1b` is `A::b`, as older compilers have it. The ABI wants an `E` after the scopes.
    pub has_old_scopes: bool,
    /// What `S_`, `S0_` and so on stand for.
    pub substitutions: Vec<Tree<'n>>,
    /// What `T_`, `T0_` and so on stand for.
    pub arguments: Vec<Tree<'n>>,
    /// The template parameters that a reference has pointed at, each with the meaning that it had then.
    pub pinned: HashMap<*const Node<'n>, Tree<'n>>,
    /// The latest identifier outside template arguments, which a constructor repeats.
    pub last_identifier: &'n str,
    /// In the type of `operator T`, template arguments after `T_` are the operator's.
    pub is_in_conversion: bool,
    /// Whether a bare `>` would end a list of template arguments.
    pub is_in_arguments: bool,
    pub is_in_lambda: bool,
    pub is_in_constraint: bool,
    depth: usize,
}

impl<'n> Parser<'n> {
    pub fn new(rest: &'n str, spelling: Spelling, has_old_scopes: bool) -> Self {
        Self {
            rest,
            spelling,
            has_old_scopes,
            substitutions: Vec::new(),
            arguments: Vec::new(),
            pinned: HashMap::new(),
            last_identifier: "",
            is_in_conversion: false,
            is_in_arguments: false,
            is_in_lambda: false,
            is_in_constraint: false,
            depth: 0,
        }
    }

    pub fn is_gnu(&self) -> bool {
        self.spelling == Spelling::Gnu
    }

    pub fn either<T>(&self, gnu: T, llvm: T) -> T {
        if self.is_gnu() { gnu } else { llvm }
    }

    /// The byte that is `offset` ahead, or 0 past the end.
    pub fn peek(&self, offset: usize) -> u8 {
        self.rest.as_bytes().get(offset).copied().unwrap_or(0)
    }

    pub fn take(&mut self, length: usize) -> Option<&'n str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'n str {
        let length = self.rest.bytes().take_while(is_wanted).count();
        self.take(length).unwrap_or_default()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && self.take(token.len()).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    pub fn digits(&mut self) -> &'n str {
        self.take_while(u8::is_ascii_digit)
    }

    /// `_` is 0, `0_` is 1, and so on.
    pub fn index(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(|byte| byte.is_ascii_digit() || (radix > 10 && byte.is_ascii_uppercase()));
        self.expect("_")?;
        if digits.is_empty() { Some(0) } else { Some(u32::from_str_radix(digits, radix).ok()? as usize + 1) }
    }

    /// A length, and that many bytes.
    pub fn identifier(&mut self) -> Option<&'n str> {
        let length = self.digits().parse().ok()?;
        self.take(length)
    }

    /// Items up to and including an `E`.
    pub fn until_end<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat("E") {
            items.push(item(self)?);
        }
        Some(items)
    }

    /// Makes a part of the name one that can be referred to again.
    pub fn remember(&mut self, tree: Tree<'n>) -> Option<Tree<'n>> {
        if self.substitutions.len() == MAXIMUM_SUBSTITUTIONS {
            return None;
        }
        self.substitutions.push(tree.clone());
        Some(tree)
    }

    /// Every cycle of the grammar goes through this.
    pub fn descend<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MAXIMUM_DEPTH {
            return None;
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}

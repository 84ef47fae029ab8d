//! Splits scripts into tokens. What a token is depends on where it stands: `a*b` is a pattern or a product.

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{Name, show};
use crate::base::glob::Glob;
use crate::base::text::decode_text;

/// How deep `INCLUDE`s and brackets may nest.
const MAXIMUM_NESTING: usize = 200;
/// Each operator may make the tree of an expression deeper, and trees are walked by recursion.
const MAXIMUM_OPERATORS: usize = 2000;

const OPERATORS: [&str; 17] =
    ["<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "&=", "|=", "^="];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenMode {
    /// Symbols, numbers and operators.
    Expression,
    /// Names of output sections, which a `:` ends.
    Section,
    /// File names and patterns.
    Pattern,
    /// Symbol patterns, where `::` belongs to a name and `:` does not.
    Version,
}

struct ScriptFile {
    name: String,
    text: Vec<u8>,
    position: usize,
    line: usize,
}

pub(super) struct Lexer {
    current: ScriptFile,
    /// The scripts that include the current one.
    outer: Vec<ScriptFile>,
    depth: usize,
    /// How many the expression has so far.
    operators: usize,
}

impl ScriptFile {
    fn new(name: &str, bytes: &[u8]) -> Self {
        Self { name: name.to_owned(), text: decode_text(bytes).into_owned(), position: 0, line: 1 }
    }

    fn rest(&self) -> &[u8] {
        &self.text[self.position..]
    }

    fn advance(&mut self, length: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.rest()[..length]).count();
        self.position += length;
    }

    /// A comment that is never closed is left, and so becomes an unexpected token.
    fn skip_blanks(&mut self) {
        loop {
            let length = match self.rest() {
                [byte, ..] if byte.is_ascii_whitespace() => Some(1),
                rest @ [b'#', ..] => Some(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())),
                [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").map(|end| end + 4),
                _ => None,
            };
            let Some(length) = length else { return };
            self.advance(length);
        }
    }
}

impl Lexer {
    pub fn new(name: &str, bytes: &[u8]) -> Self {
        Self { current: ScriptFile::new(name, bytes), outer: Vec::new(), depth: 0, operators: 0 }
    }

    /// Reads on from another script, and comes back at its end.
    pub fn include(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        if self.outer.len() == MAXIMUM_NESTING {
            return Err(self.error(&format!("INCLUDEs are nested over {MAXIMUM_NESTING} deep")));
        }
        if self.outer.iter().chain([&self.current]).any(|open| open.name == name) {
            return Err(self.error("there is a cycle in linker script INCLUDEs"));
        }
        self.outer.push(std::mem::replace(&mut self.current, ScriptFile::new(name, bytes)));
        Ok(())
    }

    /// The next token, quotes included; empty at the end.
    pub fn peek(&mut self, mode: TokenMode) -> &[u8] {
        self.current.skip_blanks();
        while self.current.rest().is_empty()
            && let Some(outer) = self.outer.pop()
        {
            self.current = outer;
            self.current.skip_blanks();
        }
        let rest = self.current.rest();
        &rest[..token_length(rest, mode)]
    }

    /// The token after the next, as an expression reads it.
    pub fn peek_second(&mut self, mode: TokenMode) -> Name {
        let length = self.peek(mode).len();
        let ScriptFile { position, line, .. } = self.current;
        self.current.advance(length);
        self.current.skip_blanks();
        let rest = self.current.rest();
        let token = rest[..token_length(rest, TokenMode::Expression)].to_vec();
        self.current.position = position;
        self.current.line = line;
        token
    }

    pub fn is_at_end(&mut self) -> bool {
        self.peek(TokenMode::Expression).is_empty()
    }

    /// The next token, quotes included.
    pub fn token(&mut self, mode: TokenMode) -> Result<Name> {
        let token = self.peek(mode).to_vec();
        match &token[..] {
            [] => return Err(self.error("unexpected EOF")),
            b"\"" => return Err(self.error("unclosed quote")),
            _ if self.current.rest().starts_with(b"/*") => {
                return Err(self.error("unclosed comment in a linker script"));
            }
            _ => self.current.advance(token.len()),
        }
        Ok(token)
    }

    /// The next token, which must not be punctuation, without its quotes.
    pub fn name(&mut self, mode: TokenMode) -> Result<Name> {
        if let [b'(' | b')' | b'{' | b'}' | b';' | b','] = self.peek(mode) {
            return Err(self.unexpected("a name"));
        }
        let token = self.token(mode)?;
        Ok(if let [b'"', inner @ .., b'"'] = &token[..] { inner.to_vec() } else { token })
    }

    /// A pattern, which quotes make literal.
    pub fn glob(&mut self, mode: TokenMode) -> Result<Glob> {
        let is_quoted = self.peek(mode).starts_with(b"\"");
        let name = self.name(mode)?;
        Ok(if is_quoted { Glob::literal(&name) } else { Glob::new(&name) })
    }

    /// Takes the next token if it is `wanted`.
    pub fn eat(&mut self, wanted: &str) -> bool {
        let is_word = wanted.starts_with(|first: char| first.is_ascii_alphabetic());
        let mode = if is_word { TokenMode::Section } else { TokenMode::Expression };
        let found = self.peek(mode) == wanted.as_bytes();
        if found {
            self.current.advance(wanted.len());
        }
        found
    }

    pub fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.unexpected(wanted)) }
    }

    /// `( NAME )`.
    pub fn name_in_brackets(&mut self) -> Result<Name> {
        self.expect("(")?;
        let name = self.name(TokenMode::Pattern)?;
        self.expect(")")?;
        Ok(name)
    }

    /// Runs a parser that may call itself, within a bound that the stack can bear.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAXIMUM_NESTING {
            return Err(self.error(&format!("brackets are nested over {MAXIMUM_NESTING} deep")));
        }
        if self.depth == 0 {
            self.operators = 0;
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    pub fn count_operator(&mut self) -> Result<()> {
        self.operators += 1;
        if self.operators > MAXIMUM_OPERATORS {
            return Err(self.error(&format!("an expression may have at most {MAXIMUM_OPERATORS} operators")));
        }
        Ok(())
    }

    /// The name that `INCLUDE` gave the script that is being read, if it is an included one.
    pub fn included_name(&self) -> Option<&str> {
        if self.outer.is_empty() { None } else { Some(&self.current.name) }
    }

    pub fn location(&self) -> String {
        format!("{}:{}", self.current.name, self.current.line)
    }

    pub fn unexpected(&mut self, wanted: &str) -> Diagnostics {
        let found = show(self.peek(TokenMode::Pattern)).into_owned();
        if found.starts_with("/*") {
            return self.error("unclosed comment in a linker script");
        }
        if found.is_empty() {
            return self.error("unexpected EOF");
        }
        self.error(&format!("{wanted} expected, but got {found}"))
    }

    /// An error that quotes the current line.
    pub fn error(&self, message: &str) -> Diagnostics {
        let ScriptFile { name, text, position, .. } = &self.current;
        // Whatever has no known magic number is read as a script.
        if text.contains(&0) {
            return Diagnostics::error(format!("{name}: unknown file type: not an object, archive, library or script"));
        }
        let start = memchr::memrchr(b'\n', &text[..*position]).map_or(0, |newline| newline + 1);
        let line = text[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
        let quoted = show(line[..line.len().min(200)].trim_ascii());
        Diagnostics::error(format!("{}: {message}\n>>> {quoted}", self.location()))
    }
}

fn token_length(text: &[u8], mode: TokenMode) -> usize {
    if let [b'"', rest @ ..] = text {
        return memchr::memchr(b'"', rest).map_or(1, |end| end + 2);
    }
    let extra: &[u8] = match mode {
        TokenMode::Expression => b"_.$@",
        TokenMode::Section => b"_.$@/\\~+[]*?-!^",
        TokenMode::Pattern => b"_.$@/\\~+[]*?-!^=:%",
        TokenMode::Version => b"_.$@/\\~+[]*?-!^=<>&",
    };
    let mut length = 0;
    loop {
        length += match &text[length..] {
            [b':', b':', ..] if mode == TokenMode::Version => 2,
            [b'/', b'*', ..] if mode == TokenMode::Version => break,
            [byte, ..] if byte.is_ascii_alphanumeric() || !byte.is_ascii() || extra.contains(byte) => 1,
            _ => break,
        };
    }
    if length > 0 {
        return length;
    }
    match OPERATORS.iter().find(|operator| text.starts_with(operator.as_bytes())) {
        Some(operator) => operator.len(),
        None => text.len().min(1),
    }
}

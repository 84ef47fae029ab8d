//! Version scripts and dynamic lists.

use super::lexer::{Lexer, TokenMode};
use crate::base::diagnostics::Result;
use crate::base::elf::Name;
use crate::base::glob::Glob;
use crate::base::text::{Text, listed_names};

/// Versions are numbered in 15 bits, with those that the output needs of others.
const MAXIMUM_VERSIONS: usize = 0x7f00;

/// `NAME { global: ...; local: ...; } PARENTS;`
#[derive(Clone, Debug, Default)]
pub(crate) struct VersionNode {
    /// Empty for the anonymous node.
    pub name: Name,
    pub globals: Vec<SymbolPattern>,
    pub locals: Vec<SymbolPattern>,
    pub parents: Vec<Name>,
}

#[derive(Clone, Debug)]
pub(crate) struct SymbolPattern {
    pub glob: Glob,
    /// Whether it is matched against demangled names.
    pub is_demangled: bool,
}

pub(crate) fn parse_version_script(text: &Text, nodes: &mut Vec<VersionNode>) -> Result<()> {
    let mut lexer = open(text)?;
    parse_nodes(&mut lexer, nodes)?;
    if lexer.is_at_end() { Ok(()) } else { Err(lexer.unexpected("EOF")) }
}

pub(crate) fn parse_dynamic_list(text: &Text) -> Result<Vec<SymbolPattern>> {
    let mut lexer = open(text)?;
    let mut patterns = Vec::new();
    while !lexer.is_at_end() {
        let node = body(&mut lexer, Name::new())?;
        if !node.locals.is_empty() {
            return Err(lexer.error("\"local:\" scope not supported in --dynamic-list"));
        }
        lexer.expect(";")?;
        patterns.extend(node.globals);
    }
    Ok(patterns)
}

/// An empty file is what a generator that failed leaves, and would export everything.
fn open(text: &Text) -> Result<Lexer> {
    let mut lexer = Lexer::new(&text.name, &text.bytes);
    if lexer.is_at_end() { Err(lexer.error("unexpected EOF: the file lists nothing")) } else { Ok(lexer) }
}

/// `--retain-symbols-file`, which lld takes for a version script that hides all other symbols.
pub(crate) fn parse_retained(text: &Text) -> VersionNode {
    let plain = |glob| SymbolPattern { glob, is_demangled: false };
    let globals = listed_names(&text.bytes).iter().map(|name| plain(Glob::literal(name))).collect();
    VersionNode { name: Name::new(), globals, locals: vec![plain(Glob::new(b"*"))], parents: Vec::new() }
}

/// Nodes up to the end or a closing brace.
pub(super) fn parse_nodes(lexer: &mut Lexer, nodes: &mut Vec<VersionNode>) -> Result<()> {
    let already = nodes.len();
    while !matches!(lexer.peek(TokenMode::Version), b"" | b"}") {
        let name = if lexer.peek(TokenMode::Version) == b"{" { Name::new() } else { lexer.name(TokenMode::Version)? };
        if nodes.get(already).is_some_and(|first| first.name.is_empty() || name.is_empty()) {
            return Err(
                lexer.error("anonymous version definition is used in combination with other version definitions")
            );
        }
        if nodes.len() == MAXIMUM_VERSIONS {
            return Err(lexer.error(&format!("past the limit of {MAXIMUM_VERSIONS} symbol versions")));
        }
        let mut node = body(lexer, name)?;
        while !lexer.eat(";") {
            node.parents.push(lexer.name(TokenMode::Version)?);
        }
        nodes.push(node);
    }
    Ok(())
}

fn body(lexer: &mut Lexer, name: Name) -> Result<VersionNode> {
    let mut node = VersionNode { name, ..VersionNode::default() };
    let mut is_local = false;
    lexer.expect("{")?;
    while !lexer.eat("}") {
        if matches!(lexer.peek(TokenMode::Version), b"global" | b"local")
            && lexer.peek_second(TokenMode::Version) == b":"
        {
            is_local = lexer.token(TokenMode::Version)? == b"local";
            lexer.expect(":")?;
            continue;
        }
        let patterns = if is_local { &mut node.locals } else { &mut node.globals };
        if lexer.peek(TokenMode::Version) == b"extern" && lexer.peek_second(TokenMode::Version).starts_with(b"\"") {
            language_block(lexer, patterns)?;
            lexer.eat(";");
        } else {
            patterns.push(SymbolPattern { glob: lexer.glob(TokenMode::Version)?, is_demangled: false });
            lexer.expect(";")?;
        }
    }
    Ok(node)
}

fn language_block(lexer: &mut Lexer, patterns: &mut Vec<SymbolPattern>) -> Result<()> {
    lexer.expect("extern")?;
    let is_demangled = match &lexer.name(TokenMode::Version)?[..] {
        b"C++" => true,
        b"C" => false,
        _ => return Err(lexer.error("Unknown language")),
    };
    lexer.expect("{")?;
    while !lexer.eat("}") {
        patterns.push(SymbolPattern { glob: lexer.glob(TokenMode::Version)?, is_demangled });
        if lexer.peek(TokenMode::Version) != b"}" {
            lexer.expect(";")?;
        }
    }
    Ok(())
}

//! The state of the parser, and the commands that may stand anywhere in a linker script.

use super::expression::{BinaryOperator, Expression, assertion};
use super::lexer::{Lexer, TokenMode};
use super::syntax::{Assignment, Script, ScriptCommand};
use crate::base::diagnostics::Result;
use crate::base::elf::show;

/// What a script may ask of the loader.
pub(crate) trait ScriptLoader {
    /// `INPUT` and `GROUP`. The file may be a script itself. `included` names the `INCLUDE` that the command is in.
    fn add_input(
        &mut self,
        name: &[u8],
        location: &str,
        included: Option<&str>,
        as_needed: bool,
        script: &mut Script,
    ) -> Result<()>;
    /// `TARGET`: whether the files that follow are plain data.
    fn set_binary(&mut self, is_binary: bool);
    /// `SEARCH_DIR`.
    fn add_directory(&mut self, name: &[u8]);
    /// `INCLUDE`.
    fn include(&mut self, name: &[u8]) -> Result<Vec<u8>>;
}

pub(super) struct Parser<'p> {
    pub lexer: Lexer,
    pub script: &'p mut Script,
    pub loader: &'p mut dyn ScriptLoader,
}

/// Adds the value of `--defsym` to `script`.
pub(crate) fn parse_assignment(text: &[u8], script: &mut Script) -> Result<()> {
    let mut lexer = Lexer::new("--defsym", text);
    let command = script.add_assignment(assignment(&mut lexer)?);
    script.commands.push(command);
    if lexer.is_at_end() { Ok(()) } else { Err(lexer.unexpected("EOF")) }
}

impl Parser<'_> {
    /// Reads one of the commands that may stand anywhere, if one is next.
    pub fn common_command(&mut self, commands: &mut Vec<ScriptCommand>) -> Result<bool> {
        let lexer = &mut self.lexer;
        if lexer.eat(";") {
            return Ok(true);
        }
        if lexer.eat("INCLUDE") {
            self.include()?;
        } else if lexer.eat("ENTRY") {
            self.script.entry = Some(lexer.name_in_brackets()?);
        } else if lexer.eat("ASSERT") {
            let (condition, message) = assertion(lexer)?;
            commands.push(ScriptCommand::Assert(condition, message));
        } else if let Some(assignment) = assignment_if_next(lexer)? {
            commands.push(self.script.add_assignment(assignment));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub fn include(&mut self) -> Result<()> {
        let name = self.lexer.name(TokenMode::Pattern)?;
        self.lexer.include(&show(&name), &self.loader.include(&name)?)
    }
}

fn assignment_if_next(lexer: &mut Lexer) -> Result<Option<Assignment>> {
    let wrappers = ["PROVIDE", "PROVIDE_HIDDEN", "HIDDEN"];
    if let Some(keyword) = wrappers.into_iter().find(|keyword| lexer.eat(keyword)) {
        lexer.expect("(")?;
        let inner = assignment(lexer)?;
        lexer.expect(")")?;
        return Ok(Some(Assignment { provide: keyword != "HIDDEN", hidden: keyword != "PROVIDE", ..inner }));
    }
    if assignment_operator(&lexer.peek_second(TokenMode::Expression)).is_none() {
        return Ok(None);
    }
    let plain = assignment(lexer)?;
    if lexer.eat(";") || lexer.eat(",") { Ok(Some(plain)) } else { Err(lexer.unexpected(";")) }
}

/// `=` is `Some(None)`, and `+=` is `Some(Some(Add))`.
fn assignment_operator(token: &[u8]) -> Option<Option<BinaryOperator>> {
    match token.strip_suffix(b"=")? {
        b"" => Some(None),
        b"<" | b">" => None,
        operator => BinaryOperator::from_token(operator).map(|(operator, _)| Some(operator)),
    }
}

fn assignment(lexer: &mut Lexer) -> Result<Assignment> {
    let name = lexer.name(TokenMode::Expression)?;
    let location = lexer.location();
    let operator = assignment_operator(lexer.peek(TokenMode::Expression)).ok_or_else(|| lexer.unexpected("="))?;
    lexer.token(TokenMode::Expression)?;
    let mut value = Expression::parse(lexer)?;
    if let Some(operator) = operator {
        let old = if name == b"." { Expression::Dot } else { Expression::Symbol(name.clone()) };
        value = Expression::binary(operator, old, value);
    }
    Ok(Assignment { name, value, provide: false, hidden: false, location })
}

//! The `SECTIONS` command.

use super::expression::{Binary, Expression, Query};
use super::inputs::input_rules;
use super::lexer::{Lexer, Mode};
use super::parser::Parser;
use super::syntax::{Assignment, Command, Insertion, OutputRule};
use crate::base::diagnostics::Result;
use crate::base::elf::{self, SectionType};

impl Parser<'_> {
    pub(super) fn sections(&mut self) -> Result<()> {
        let commands = self.section_list()?;
        if self.lexer.eat("INSERT") {
            let after = self.lexer.eat("AFTER");
            if !after {
                self.lexer.expect("BEFORE")?;
            }
            self.script.insertions.push(Insertion { commands, anchor: self.lexer.name(Mode::Section)?, after });
        } else {
            self.script.has_sections = true;
            self.script.commands.extend(commands);
        }
        Ok(())
    }

    /// No command places these output sections, so they go where orphans would.
    pub(super) fn overwrite_sections(&mut self) -> Result<()> {
        if self.section_list()?.iter().any(|command| !matches!(command, Command::Output(_))) {
            return Err(self.lexer.error("OVERWRITE_SECTIONS may hold only output sections; move the rest out of it"));
        }
        Ok(())
    }

    fn section_list(&mut self) -> Result<Vec<Command>> {
        self.lexer.expect("{")?;
        let mut commands = Vec::new();
        while !self.lexer.eat("}") {
            if self.lexer.eat("OVERLAY") {
                self.overlay(&mut commands)?;
            } else if !self.common_command(&mut commands)? {
                let rule = self.output_rule()?;
                commands.push(Command::Output(self.script.outputs.len()));
                self.script.outputs.push(rule);
            }
        }
        Ok(commands)
    }

    fn output_rule(&mut self) -> Result<OutputRule> {
        let heading = output_heading(&mut self.lexer)?;
        self.output_body(heading)
    }

    /// Sections that share an address and are stored one after another. The location counter ends after the largest.
    fn overlay(&mut self, commands: &mut Vec<Command>) -> Result<()> {
        let lexer = &mut self.lexer;
        let mut address =
            if lexer.peek(Mode::Expression) == b":" { Expression::Dot } else { Expression::parse(lexer)? };
        lexer.expect(":")?;
        let mut load_address = lexer.eat("AT").then(|| Expression::parse_in_brackets(lexer)).transpose()?;
        lexer.expect("{")?;
        let (first, mut ends) = (self.script.outputs.len(), Vec::new());
        while !self.lexer.eat("}") {
            let (name, location) = (self.lexer.name(Mode::Section)?, self.lexer.location());
            let query = |query| Expression::Query(query, name.clone());
            let after = |start| Expression::binary(Binary::Add, query(start), query(Query::Size));
            let heading = OutputRule {
                address: Some(std::mem::replace(&mut address, query(Query::Address))),
                load_address: load_address.replace(after(Query::LoadAddress)),
                is_overlaid: true,
                name: name.clone(),
                location,
                ..OutputRule::default()
            };
            ends.push(after(Query::Address));

            let rule = self.output_body(heading)?;
            commands.push(Command::Output(self.script.outputs.len()));
            self.script.outputs.push(rule);
        }
        let mut ending = OutputRule::default();
        output_ending(&mut self.lexer, &mut ending)?;
        for rule in &mut self.script.outputs[first..] {
            (rule.region, rule.load_region) = (ending.region.clone(), ending.load_region.clone());
        }
        for end in ends {
            let (value, location) = (Expression::binary(Binary::Maximum, end, Expression::Dot), self.lexer.location());
            commands.push(Command::Assign(self.script.assignments.len()));
            self.script.assignments.push(Assignment {
                name: b".".to_vec(),
                value,
                provide: false,
                hidden: false,
                location,
            });
        }
        Ok(())
    }

    fn output_body(&mut self, mut rule: OutputRule) -> Result<OutputRule> {
        self.lexer.expect("{")?;
        while !self.lexer.eat("}") {
            let widths = [("BYTE", 1), ("SHORT", 2), ("LONG", 4), ("QUAD", 8), ("SQUAD", 8)];
            if self.common_command(&mut rule.commands)? || self.lexer.eat("CONSTRUCTORS") {
            } else if let Some((_, width)) = widths.into_iter().find(|(keyword, _)| self.lexer.eat(keyword)) {
                rule.commands.push(Command::Data(width, Expression::parse_in_brackets(&mut self.lexer)?));
            } else if self.lexer.eat("FILL") {
                rule.fill = Some(Expression::parse_in_brackets(&mut self.lexer)?);
            } else {
                for part in input_rules(&mut self.lexer, self.script.outputs.len())? {
                    rule.commands.push(Command::Inputs(self.script.inputs.len()));
                    self.script.inputs.push(part);
                }
            }
        }
        output_ending(&mut self.lexer, &mut rule)?;
        Ok(rule)
    }
}

/// From the name to the opening brace.
fn output_heading(lexer: &mut Lexer) -> Result<OutputRule> {
    let mut rule = OutputRule { name: lexer.name(Mode::Section)?, location: lexer.location(), ..OutputRule::default() };
    if !output_type(lexer, &mut rule)? && lexer.peek(Mode::Expression) != b":" {
        rule.address = Some(Expression::parse(lexer)?);
        output_type(lexer, &mut rule)?;
    }
    lexer.expect(":")?;
    loop {
        let field = if lexer.eat("AT") {
            &mut rule.load_address
        } else if lexer.eat("ALIGN") {
            &mut rule.alignment
        } else if lexer.eat("SUBALIGN") {
            &mut rule.member_alignment
        } else {
            break;
        };
        *field = Some(Expression::parse_in_brackets(lexer)?);
    }
    rule.only_if_writable = if lexer.eat("ONLY_IF_RW") { Some(true) } else { lexer.eat("ONLY_IF_RO").then_some(false) };
    Ok(rule)
}

/// `(NOLOAD)` and its kin, if one is next.
fn output_type(lexer: &mut Lexer, rule: &mut OutputRule) -> Result<bool> {
    if lexer.peek(Mode::Expression) != b"(" {
        return Ok(false);
    }
    let keyword = lexer.peek_second(Mode::Expression);
    match &keyword[..] {
        b"NOLOAD" => rule.kind = Some(elf::SHT_NOBITS),
        b"COPY" | b"INFO" | b"OVERLAY" => rule.is_unallocated = true,
        b"TYPE" => {}
        _ => return Ok(false),
    }
    lexer.expect("(")?;
    lexer.token(Mode::Expression)?;
    if keyword == b"TYPE" {
        lexer.expect("=")?;
        rule.kind = Some(match Expression::parse(lexer)? {
            Expression::Number(number) => SectionType(number as u32),
            Expression::Symbol(name) if name == b"SHT_PROGBITS" => elf::SHT_PROGBITS,
            Expression::Symbol(name) if name == b"SHT_NOTE" => elf::SHT_NOTE,
            Expression::Symbol(name) if name == b"SHT_NOBITS" => elf::SHT_NOBITS,
            Expression::Symbol(name) if name == b"SHT_INIT_ARRAY" => elf::SHT_INIT_ARRAY,
            Expression::Symbol(name) if name == b"SHT_FINI_ARRAY" => elf::SHT_FINI_ARRAY,
            Expression::Symbol(name) if name == b"SHT_PREINIT_ARRAY" => elf::SHT_PREINIT_ARRAY,
            _ => return Err(lexer.error("unknown section type")),
        });
    }
    lexer.expect(")").map(|()| true)
}

/// What follows the closing brace.
fn output_ending(lexer: &mut Lexer, rule: &mut OutputRule) -> Result<()> {
    if lexer.eat(">") {
        rule.region = Some(lexer.name(Mode::Section)?);
    }
    if lexer.eat("AT") {
        lexer.expect(">")?;
        rule.load_region = Some(lexer.name(Mode::Section)?);
    }
    while lexer.eat(":") {
        rule.segments.push(lexer.name(Mode::Section)?);
    }
    if lexer.eat("=") {
        // A whole expression would take the `/` of a following `/DISCARD/` for a division.
        let mut alone = Lexer::new(&lexer.location(), lexer.peek(Mode::Expression).to_vec().as_slice());
        let is_bracketed = lexer.peek(Mode::Expression) == b"(";
        rule.fill =
            Some(if is_bracketed { Expression::parse_in_brackets(lexer)? } else { Expression::parse(&mut alone)? });
        if !is_bracketed {
            lexer.token(Mode::Expression)?;
        }
    }
    lexer.eat(",");
    Ok(())
}

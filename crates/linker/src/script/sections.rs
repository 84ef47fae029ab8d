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
                commands.push(self.script.add_output(rule));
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
        let mut load_address = if lexer.eat("AT") { Some(Expression::parse_in_brackets(lexer)?) } else { None };
        lexer.expect("{")?;
        let first = self.script.outputs.len();
        let mut ends = Vec::new();
        while !self.lexer.eat("}") {
            let name = self.lexer.name(Mode::Section)?;
            let location = self.lexer.location();
            let heading = OutputRule {
                name: name.clone(),
                address: Some(address),
                load_address,
                is_overlaid: true,
                location,
                ..OutputRule::default()
            };
            let rule = self.output_body(heading)?;
            commands.push(self.script.add_output(rule));

            // The next section has this one's address, and is stored right after it.
            let query = |query| Expression::Query(query, name.clone());
            let end_from = |start| Expression::binary(Binary::Add, query(start), query(Query::Size));
            address = query(Query::Address);
            load_address = Some(end_from(Query::LoadAddress));
            ends.push(end_from(Query::Address));
        }
        let mut ending = OutputRule::default();
        output_ending(&mut self.lexer, &mut ending)?;
        for rule in &mut self.script.outputs[first..] {
            rule.region = ending.region.clone();
            rule.load_region = ending.load_region.clone();
        }
        for end in ends {
            let value = Expression::binary(Binary::Maximum, end, Expression::Dot);
            let location = self.lexer.location();
            let assignment = Assignment { name: b".".to_vec(), value, provide: false, hidden: false, location };
            commands.push(self.script.add_assignment(assignment));
        }
        Ok(())
    }

    fn output_body(&mut self, mut rule: OutputRule) -> Result<OutputRule> {
        self.lexer.expect("{")?;
        while !self.lexer.eat("}") {
            let widths = [("BYTE", 1), ("SHORT", 2), ("LONG", 4), ("QUAD", 8), ("SQUAD", 8)];
            if self.common_command(&mut rule.commands)? || self.lexer.eat("CONSTRUCTORS") {
                continue;
            }
            if let Some((_, width)) = widths.into_iter().find(|(keyword, _)| self.lexer.eat(keyword)) {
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
    if lexer.eat("ONLY_IF_RW") {
        rule.only_if_writable = Some(true);
    } else if lexer.eat("ONLY_IF_RO") {
        rule.only_if_writable = Some(false);
    }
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
    lexer.expect(")")?;
    Ok(true)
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
        rule.fill = Some(fill_value(lexer)?);
    }
    lexer.eat(",");
    Ok(())
}

/// One token, or an expression in brackets. A bare one would take the `/` of a following `/DISCARD/` for a division.
fn fill_value(lexer: &mut Lexer) -> Result<Expression> {
    let location = lexer.location();
    if lexer.peek(Mode::Expression) == b"(" {
        return Expression::parse_in_brackets(lexer);
    }
    let value = Expression::parse(&mut Lexer::new(&location, lexer.peek(Mode::Expression)))?;
    lexer.token(Mode::Expression)?;
    Ok(value)
}

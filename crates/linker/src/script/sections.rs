//! The `SECTIONS` command.

use super::expression::{BinaryOperator, Expression, NameFunction, RelroBound};
use super::inputs::{input_descriptions, refuse_class};
use super::lexer::{Lexer, TokenMode};
use super::parser::Parser;
use super::syntax::{Assignment, CrossReferenceBan, InsertCommand, OutputSectionDescription, ScriptCommand};
use crate::base::diagnostics::Result;
use crate::base::elf::{self, SectionType};

impl Parser<'_> {
    pub(super) fn sections(&mut self) -> Result<()> {
        let commands = self.section_list()?;
        self.mark_relro(&commands);
        if self.lexer.eat("INSERT") {
            let after = self.lexer.eat("AFTER");
            if !after {
                self.lexer.expect("BEFORE")?;
            }
            self.script.insertions.push(InsertCommand {
                commands,
                anchor: self.lexer.name(TokenMode::Section)?,
                after,
            });
        } else {
            self.script.has_sections = true;
            self.script.commands.extend(commands);
        }
        Ok(())
    }

    fn mark_relro(&mut self, commands: &[ScriptCommand]) {
        let place_of = |wanted: RelroBound| {
            commands.iter().position(|command| {
                let ScriptCommand::Assign(index) = command else { return false };
                matches!(self.script.assignments[*index].value, Expression::Relro(bound, _) if bound == wanted)
            })
        };
        let Some(start) = place_of(RelroBound::Start) else { return };
        let Some(end) = place_of(RelroBound::End) else { return };
        for command in commands.iter().take(end).skip(start) {
            if let ScriptCommand::Output(index) = command {
                self.script.outputs[*index].is_relro = true;
            }
        }
    }

    /// Those that replace no description of `SECTIONS` go where orphans would.
    pub(super) fn overwrite_sections(&mut self) -> Result<()> {
        for command in self.section_list()? {
            let ScriptCommand::Output(index) = command else {
                return Err(self
                    .lexer
                    .error("OVERWRITE_SECTIONS may hold only output sections; move the rest out of it"));
            };
            self.script.overwrites.push(index);
        }
        Ok(())
    }

    fn section_list(&mut self) -> Result<Vec<ScriptCommand>> {
        self.lexer.expect("{")?;
        let mut commands = Vec::new();
        while !self.lexer.eat("}") {
            if self.lexer.eat("OVERLAY") {
                self.overlay(&mut commands)?;
            } else if !self.common_command(&mut commands)? {
                let description = self.output_description()?;
                commands.push(self.script.add_output(description));
            }
        }
        Ok(commands)
    }

    fn output_description(&mut self) -> Result<OutputSectionDescription> {
        let heading = output_heading(&mut self.lexer)?;
        self.output_body(heading)
    }

    /// Sections that share an address and are stored one after another. The location counter ends after the largest.
    fn overlay(&mut self, commands: &mut Vec<ScriptCommand>) -> Result<()> {
        let lexer = &mut self.lexer;
        let mut address =
            if lexer.peek(TokenMode::Expression) == b":" { Expression::Dot } else { Expression::parse(lexer)? };
        lexer.expect(":")?;
        let bans_cross_references = lexer.eat("NOCROSSREFS");
        let mut load_address = if lexer.eat("AT") { Some(Expression::parse_in_brackets(lexer)?) } else { None };
        lexer.expect("{")?;
        let first = self.script.outputs.len();
        let mut ends = Vec::new();
        while !self.lexer.eat("}") {
            let name = self.lexer.name(TokenMode::Section)?;
            let location = self.lexer.location();
            let heading = OutputSectionDescription {
                name: name.clone(),
                address: Some(address),
                load_address,
                is_overlaid: true,
                location,
                ..OutputSectionDescription::default()
            };
            let description = self.output_body(heading)?;
            commands.push(self.script.add_output(description));

            // The next section has this one's address, and is stored right after it.
            let query = |query| Expression::Query(query, name.clone());
            let end_from = |start| Expression::binary(BinaryOperator::Add, query(start), query(NameFunction::Size));
            address = query(NameFunction::Address);
            load_address = Some(end_from(NameFunction::LoadAddress));
            ends.push(end_from(NameFunction::Address));
        }
        let mut ending = OutputSectionDescription::default();
        output_ending(&mut self.lexer, &mut ending)?;
        for description in &mut self.script.outputs[first..] {
            description.region = ending.region.clone();
            description.load_region = ending.load_region.clone();
        }
        if bans_cross_references {
            let names: Vec<_> = self.script.outputs[first..].iter().map(|section| section.name.clone()).collect();
            self.script.cross_reference_bans.push(CrossReferenceBan { from: names.clone(), to: names });
        }
        for end in ends {
            let value = Expression::binary(BinaryOperator::Maximum, end, Expression::Dot);
            let location = self.lexer.location();
            let assignment = Assignment { name: b".".to_vec(), value, provide: false, hidden: false, location };
            commands.push(self.script.add_assignment(assignment));
        }
        Ok(())
    }

    fn output_body(&mut self, mut description: OutputSectionDescription) -> Result<OutputSectionDescription> {
        self.lexer.expect("{")?;
        while !self.lexer.eat("}") {
            let widths = [("BYTE", 1), ("SHORT", 2), ("LONG", 4), ("QUAD", 8), ("SQUAD", 8)];
            // The linker's version is in `.comment` whatever a script says.
            if self.common_command(&mut description.commands)?
                || self.lexer.eat("CONSTRUCTORS")
                || self.lexer.eat("LINKER_VERSION")
            {
                continue;
            }
            if let Some((_, width)) = widths.into_iter().find(|(keyword, _)| self.lexer.eat(keyword)) {
                description.commands.push(ScriptCommand::Data(width, Expression::parse_in_brackets(&mut self.lexer)?));
            } else if self.lexer.eat("ASCIZ") {
                let text = self.lexer.name(TokenMode::Pattern)?;
                if text.contains(&b'\\') {
                    return Err(self.lexer.error("escapes in ASCIZ are not supported; use BYTE"));
                }
                let bytes = text.into_iter().chain([0]);
                description.commands.extend(bytes.map(|byte| ScriptCommand::Data(1, Expression::Number(byte.into()))));
            } else if self.lexer.eat("FILL") {
                description.fill = Some(Expression::parse_in_brackets(&mut self.lexer)?);
            } else {
                for part in input_descriptions(&mut self.lexer, self.script.outputs.len())? {
                    description.commands.push(ScriptCommand::Inputs(self.script.inputs.len()));
                    self.script.inputs.push(part);
                }
            }
        }
        output_ending(&mut self.lexer, &mut description)?;
        Ok(description)
    }
}

/// From the name to the opening brace.
fn output_heading(lexer: &mut Lexer) -> Result<OutputSectionDescription> {
    refuse_class(lexer)?;
    let mut description = OutputSectionDescription {
        name: lexer.name(TokenMode::Section)?,
        location: lexer.location(),
        ..OutputSectionDescription::default()
    };
    if !output_type(lexer, &mut description)? && lexer.peek(TokenMode::Expression) != b":" {
        description.address = Some(Expression::parse(lexer)?);
        output_type(lexer, &mut description)?;
    }
    lexer.expect(":")?;
    loop {
        let field = if lexer.eat("AT") {
            &mut description.load_address
        } else if lexer.eat("ALIGN") {
            &mut description.alignment
        } else if lexer.eat("SUBALIGN") {
            &mut description.member_alignment
        } else {
            break;
        };
        *field = Some(Expression::parse_in_brackets(lexer)?);
    }
    if lexer.eat("ONLY_IF_RW") {
        description.only_if_writable = Some(true);
    } else if lexer.eat("ONLY_IF_RO") {
        description.only_if_writable = Some(false);
    }
    Ok(description)
}

/// `(NOLOAD)` and its kin, if one is next.
fn output_type(lexer: &mut Lexer, description: &mut OutputSectionDescription) -> Result<bool> {
    if lexer.peek(TokenMode::Expression) != b"(" {
        return Ok(false);
    }
    let keyword = lexer.peek_second(TokenMode::Expression);
    match &keyword[..] {
        b"NOLOAD" => description.kind = Some(elf::SHT_NOBITS),
        b"COPY" | b"INFO" | b"OVERLAY" => description.is_unallocated = true,
        b"READONLY" => description.is_read_only = true,
        b"TYPE" => {}
        _ => return Ok(false),
    }
    lexer.expect("(")?;
    lexer.token(TokenMode::Expression)?;
    if keyword == b"TYPE" {
        lexer.expect("=")?;
        description.kind = Some(match Expression::parse(lexer)? {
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
fn output_ending(lexer: &mut Lexer, description: &mut OutputSectionDescription) -> Result<()> {
    if lexer.eat(">") {
        description.region = Some(lexer.name(TokenMode::Section)?);
    }
    if lexer.eat("AT") {
        lexer.expect(">")?;
        if description.load_address.is_some() && !description.is_overlaid {
            return Err(lexer.error("a section cannot have both a load address and a load region"));
        }
        description.load_region = Some(lexer.name(TokenMode::Section)?);
    }
    while lexer.eat(":") {
        description.segments.push(lexer.name(TokenMode::Section)?);
    }
    if lexer.eat("=") {
        description.fill = Some(fill_value(lexer)?);
    }
    lexer.eat(",");
    Ok(())
}

/// One token, or an expression in brackets. A bare one would take the `/` of a following `/DISCARD/` for a division.
fn fill_value(lexer: &mut Lexer) -> Result<Expression> {
    let location = lexer.location();
    if lexer.peek(TokenMode::Expression) == b"(" {
        return Expression::parse_in_brackets(lexer);
    }
    let value = Expression::parse(&mut Lexer::new(&location, lexer.peek(TokenMode::Expression)))?;
    lexer.token(TokenMode::Expression)?;
    Ok(value)
}

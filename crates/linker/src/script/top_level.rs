//! The top level of a linker script.

use super::expression::Expression;
use super::lexer::{Lexer, TokenMode};
use super::parser::{Parser, ScriptLoader};
use super::syntax::{CrossReferenceBan, MemoryRegion, PhdrsCommand, Script};
use super::versions;
use crate::base::diagnostics::Result;
use crate::base::elf::{self, ProgramType, show};

/// Adds the commands of one file to `script`.
pub(crate) fn parse_script(name: &str, text: &[u8], script: &mut Script, loader: &mut dyn ScriptLoader) -> Result<()> {
    let mut parser = Parser { lexer: Lexer::new(name, text), script, loader };
    while !parser.lexer.is_at_end() {
        let mut commands = Vec::new();
        if parser.common_command(&mut commands)? {
            parser.script.commands.extend(commands);
        } else {
            parser.top_level_command()?;
        }
    }
    Ok(())
}

impl Parser<'_> {
    fn top_level_command(&mut self) -> Result<()> {
        let command = self.lexer.token(TokenMode::Section)?;
        match &command[..] {
            b"INPUT" | b"GROUP" | b"STARTUP" => self.input_list(false)?,
            b"SEARCH_DIR" => self.loader.add_directory(&self.lexer.name_in_brackets()?),
            b"OUTPUT" => self.script.output = Some(self.lexer.name_in_brackets()?),
            b"TARGET" => self.input_format()?,
            b"NOCROSSREFS" => {
                let names = self.name_list()?;
                self.script.cross_reference_bans.push(CrossReferenceBan { from: names.clone(), to: names });
            }
            b"NOCROSSREFS_TO" => {
                let mut to = self.name_list()?;
                let from = to.split_off(to.len().min(1));
                self.script.cross_reference_bans.push(CrossReferenceBan { from, to });
            }
            b"OUTPUT_ARCH" => {
                self.name_list()?;
            }
            b"OUTPUT_FORMAT" => self.output_format()?,
            b"EXTERN" => {
                let names = self.name_list()?;
                self.script.externs.extend(names);
            }
            b"FORCE_COMMON_ALLOCATION" => self.script.defines_commons = true,
            b"FORCE_GROUP_ALLOCATION" => self.script.dissolves_groups = true,
            b"SECTIONS" => self.sections()?,
            b"OVERWRITE_SECTIONS" => self.overwrite_sections()?,
            b"MEMORY" => self.memory()?,
            b"REGION_ALIAS" => self.region_alias()?,
            b"PHDRS" => self.program_headers()?,
            b"VERSION" => {
                self.lexer.expect("{")?;
                versions::parse_nodes(&mut self.lexer, &mut self.script.versions)?;
                self.lexer.expect("}")?;
            }
            _ => return Err(self.lexer.error(&format!("unknown directive: {}", show(&command)))),
        }
        Ok(())
    }

    fn input_list(&mut self, as_needed: bool) -> Result<()> {
        self.lexer.expect("(")?;
        while !self.lexer.eat(")") {
            if !as_needed && self.lexer.eat("AS_NEEDED") {
                self.input_list(true)?;
            } else if !self.lexer.eat(",") {
                let name = self.lexer.name(TokenMode::Pattern)?;
                self.loader.add_input(
                    &name,
                    &self.lexer.location(),
                    self.lexer.included_name(),
                    as_needed,
                    self.script,
                )?;
            }
        }
        Ok(())
    }

    fn name_list(&mut self) -> Result<Vec<Vec<u8>>> {
        self.lexer.expect("(")?;
        let mut names = Vec::new();
        while !self.lexer.eat(")") {
            names.push(self.lexer.name(TokenMode::Pattern)?);
            self.lexer.eat(",");
        }
        Ok(names)
    }

    fn input_format(&mut self) -> Result<()> {
        let name = self.lexer.name_in_brackets()?;
        if name != b"binary" && !name.starts_with(b"elf") {
            return Err(self.lexer.error(&format!("unknown target: {}", show(&name))));
        }
        self.loader.set_binary(name == b"binary");
        Ok(())
    }

    fn output_format(&mut self) -> Result<()> {
        match self.name_list()?.first().map_or(&[][..], Vec::as_slice) {
            b"binary" => self.script.raw_binary = true,
            b"elf64-x86-64" | b"elf64-amdgpu" | b"elf64-little" => {}
            other => return Err(self.lexer.error(&format!("unknown output format name: {}", show(other)))),
        }
        Ok(())
    }

    fn memory(&mut self) -> Result<()> {
        self.lexer.expect("{")?;
        while !self.lexer.eat("}") {
            if self.lexer.eat("INCLUDE") {
                self.include()?;
                continue;
            }
            let lexer = &mut self.lexer;
            let name = lexer.name(TokenMode::Section)?;
            if self.script.regions.iter().any(|region| region.names.contains(&name)) {
                return Err(lexer.error(&format!("region '{}' already defined", show(&name))));
            }
            let attributes =
                if lexer.peek(TokenMode::Expression) == b"(" { lexer.name_in_brackets()? } else { Vec::new() };
            lexer.expect(":")?;
            let mut field = |spellings: [&str; 3]| {
                if !spellings.iter().any(|spelling| lexer.eat(spelling)) {
                    return Err(lexer.unexpected(spellings[0]));
                }
                lexer.expect("=")?;
                let value = Expression::parse(lexer);
                lexer.eat(",");
                value
            };
            let origin = field(["ORIGIN", "org", "o"])?;
            let length = field(["LENGTH", "len", "l"])?;
            self.script.regions.push(MemoryRegion { names: vec![name], attributes, origin, length });
        }
        Ok(())
    }

    fn region_alias(&mut self) -> Result<()> {
        let names = self.name_list()?;
        let [alias, name] = &names[..] else { return Err(self.lexer.error("REGION_ALIAS takes two names")) };
        let Some(region) = self.script.regions.iter_mut().find(|region| region.names.contains(name)) else {
            return Err(self.lexer.error(&format!("memory region '{}' is not defined", show(name))));
        };
        region.names.push(alias.clone());
        Ok(())
    }

    fn program_headers(&mut self) -> Result<()> {
        let lexer = &mut self.lexer;
        lexer.expect("{")?;
        while !lexer.eat("}") {
            let name = lexer.name(TokenMode::Section)?;
            let kind = segment_type(lexer)?;
            let mut description = PhdrsCommand { name, kind, has_headers: false, flags: None, load_address: None };
            while !lexer.eat(";") {
                match &lexer.token(TokenMode::Expression)?[..] {
                    b"FILEHDR" | b"PHDRS" => description.has_headers = true,
                    b"FLAGS" => description.flags = Some(Expression::parse_in_brackets(lexer)?),
                    b"AT" => description.load_address = Some(Expression::parse_in_brackets(lexer)?),
                    other => return Err(lexer.error(&format!("unexpected header attribute: {}", show(other)))),
                }
            }
            self.script.segments.push(description);
        }
        Ok(())
    }
}

fn segment_type(lexer: &mut Lexer) -> Result<ProgramType> {
    let named = [
        ("PT_NULL", elf::PT_NULL),
        ("PT_LOAD", elf::PT_LOAD),
        ("PT_DYNAMIC", elf::PT_DYNAMIC),
        ("PT_INTERP", elf::PT_INTERP),
        ("PT_NOTE", elf::PT_NOTE),
        ("PT_PHDR", elf::PT_PHDR),
        ("PT_TLS", elf::PT_TLS),
        ("PT_GNU_EH_FRAME", elf::PT_GNU_EH_FRAME),
        ("PT_GNU_STACK", elf::PT_GNU_STACK),
        ("PT_GNU_RELRO", elf::PT_GNU_RELRO),
        ("PT_GNU_PROPERTY", elf::PT_GNU_PROPERTY),
    ];
    match named.into_iter().find(|(name, _)| lexer.eat(name)) {
        Some((_, kind)) => Ok(kind),
        None => match Expression::parse(lexer)? {
            Expression::Number(number) => Ok(ProgramType(number as u32)),
            _ => Err(lexer.error("invalid program header type")),
        },
    }
}

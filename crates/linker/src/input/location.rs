//! A place in an input, told by its file, function and source line.

use std::path::Path;

use super::file::{InputFile, machine_of};
use crate::base::elf::{self, Sym, SymbolFields, show};
use crate::elf_file::{AMDGPU_FOR_DEBUG_INFO, DebugInfo};
use crate::options::Options;
use crate::target::x86_64::X86_64;

pub(crate) struct Location<'r, 'a> {
    options: &'r Options,
    file: &'r InputFile<'a>,
    /// 0 if it is in no section.
    section: usize,
    offset: u64,
}

impl<'r, 'a> Location<'r, 'a> {
    pub fn new(options: &'r Options, file: &'r InputFile<'a>, section: usize, offset: u64) -> Self {
        Self { options, file, section, offset }
    }

    /// Where `file.globals[index]` is defined.
    pub fn of_global(options: &'r Options, file: &'r InputFile<'a>, index: usize) -> Self {
        let index = file.object.first_global + index;
        match file.object.symbols.get(index) {
            Some(symbol) => Self::new(options, file, file.object.section_of(index, symbol), symbol.value()),
            None => Self::new(options, file, 0, 0),
        }
    }

    /// `file:(function name: .text+0x10)`, to start a message.
    pub fn heading(&self) -> String {
        let name = &self.file.input.name;
        match self.enclosing() {
            Some(symbol) if symbol.kind() == elf::STT_FUNC => {
                format!("{name}:(function {}: {})", self.spell(symbol), self.section_and_offset())
            }
            _ => format!("{name}:({})", self.section_and_offset()),
        }
    }

    /// The `>>>` lines that follow a message: the source if it is known, then the object.
    pub fn lines(&self, verb: &str, with_source_line: bool) -> String {
        let name = &self.file.input.name;
        if self.section == 0 {
            return format!("\n>>> {verb} {name}");
        }
        let inside = match self.enclosing() {
            Some(symbol) => self.spell(symbol),
            None => self.section_and_offset(),
        };
        let object = match &name.member {
            Some(member) => format!("{}:({inside}) in archive {}", show(member), name.path.display()),
            None => format!("{name}:({inside})"),
        };
        let source_line = if with_source_line { self.source_line() } else { None };
        match source_line.or_else(|| self.source_file()) {
            Some(source) => format!("\n>>> {verb} {source}\n>>> {:width$} {object}", "", width = verb.len()),
            None => format!("\n>>> {verb} {object}"),
        }
    }

    fn section_and_offset(&self) -> String {
        let object = &self.file.object;
        let name = object.headers.get(self.section).map_or(&[][..], |header| object.name(header));
        format!("{}+{:#x}", show(name), self.offset)
    }

    fn spell(&self, symbol: &Sym) -> String {
        self.options.spell(self.file.object.symbol_name(symbol))
    }

    /// The symbol whose bytes hold this place.
    fn enclosing(&self) -> Option<&'a Sym> {
        let object = &self.file.object;
        let encloses = |&(index, symbol): &(usize, &Sym)| {
            object.section_of(index, symbol) == self.section && self.offset.wrapping_sub(symbol.value()) < symbol.size()
        };
        object.symbols.iter().enumerate().find(encloses).map(|(_, symbol)| symbol)
    }

    fn source_file(&self) -> Option<String> {
        let symbol = self.file.object.symbols.iter().find(|symbol| symbol.kind() == elf::STT_FILE)?;
        Some(show(self.file.object.symbol_name(symbol)).into_owned())
    }

    fn source_line(&self) -> Option<String> {
        let object = &self.file.object;
        object.named(b".debug_line").next()?;
        // Any addresses do, as long as sections do not overlap.
        let address_of = |section: usize| (section as u64) << 32;
        let is_host = machine_of(self.file.input.bytes) == Some(X86_64.machine);
        let target = if is_host { &X86_64 } else { &AMDGPU_FOR_DEBUG_INFO };
        let info = DebugInfo::read(object, target, &address_of)?;
        let context = addr2line::Context::from_dwarf(info.dwarf()).ok()?;
        let offset = u32::try_from(self.offset).ok()?;
        let location = context.find_location(address_of(self.section) + u64::from(offset)).ok()??;
        let path = Path::new(location.file?);
        let line = location.line?;
        let name = Path::new(path.file_name()?);
        Some(if name == path {
            format!("{}:{line}", name.display())
        } else {
            format!("{0}:{line} ({1}:{line})", name.display(), path.display())
        })
    }
}

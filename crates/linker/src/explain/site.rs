//! A place in an input, told by its file, function and source line.

use std::path::Path;

use crate::debug_info::{DebugInfo, main_section};
use crate::elf::{self, Sym, SymbolFields, show};
use crate::files::{File, machine_of};
use crate::ids::SectionId;
use crate::options::Options;
use crate::resolve::Resolved;
use crate::x86_64::X86_64;

pub(crate) struct Site<'r, 'a> {
    options: &'r Options,
    file: &'r File<'a>,
    /// 0 if it is in no section.
    section: usize,
    offset: u64,
}

impl<'r, 'a> Site<'r, 'a> {
    pub fn new(link: &'r Resolved<'a>, section: SectionId, offset: u64) -> Self {
        Self { options: link.options, file: &link.files[section.file], section: section.index as usize, offset }
    }

    /// Where `file.globals[index]` is defined.
    pub fn of_global(options: &'r Options, file: &'r File<'a>, index: usize) -> Self {
        let (index, object) = (file.object.first_global + index, &file.object);
        let (section, offset) =
            object.symbols.get(index).map_or((0, 0), |symbol| (object.section_of(index, symbol), symbol.value()));
        Self { options, file, section, offset }
    }

    /// `file:(function name: .text+0x10)`, to start a message.
    pub fn heading(&self) -> String {
        let function = self.enclosing().filter(|symbol| symbol.kind() == elf::STT_FUNC);
        let function = function.map_or_else(String::new, |symbol| format!("function {}: ", self.spell(symbol)));
        format!("{}:({function}{})", self.file.input.name, self.section_and_offset())
    }

    /// The `>>>` lines that follow a message: the source if it is known, then the object.
    pub fn lines(&self, verb: &str, with_source_line: bool) -> String {
        let name = &self.file.input.name;
        let inside = match self.enclosing() {
            _ if self.section == 0 => return format!("\n>>> {verb} {name}"),
            Some(symbol) => self.spell(symbol),
            None => self.section_and_offset(),
        };
        let object = match &name.member {
            Some(member) => format!("{}:({inside}) in archive {}", show(member), name.path.display()),
            None => format!("{name}:({inside})"),
        };
        match with_source_line.then(|| self.source_line()).flatten().or_else(|| self.source_file()) {
            Some(source) => format!("\n>>> {verb} {source}\n>>> {:width$} {object}", "", width = verb.len()),
            None => format!("\n>>> {verb} {object}"),
        }
    }

    fn section_and_offset(&self) -> String {
        let object = &self.file.object;
        format!(
            "{}+{:#x}",
            show(object.headers.get(self.section).map_or(&[][..], |header| object.name(header))),
            self.offset
        )
    }

    fn spell(&self, symbol: &Sym) -> String {
        self.options.spell(self.file.object.symbol_name(symbol))
    }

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
        main_section(object, b".debug_line")?;
        // Any addresses do, as long as sections do not overlap.
        let address_of = |section: usize| (section as u64) << 32;
        let is_host = machine_of(self.file.input.bytes) == Some(X86_64.machine);
        let info = DebugInfo::read(object, if is_host { &X86_64 } else { &crate::debug_info::DEVICE }, &address_of)?;
        let context = addr2line::Context::from_dwarf(info.dwarf()).ok()?;
        let location =
            context.find_location(address_of(self.section) + u64::from(u32::try_from(self.offset).ok()?)).ok()??;
        let (path, line) = (Path::new(location.file?), location.line?);
        let name = Path::new(path.file_name()?);
        Some(if name == path {
            format!("{}:{line}", name.display())
        } else {
            format!("{0}:{line} ({1}:{line})", name.display(), path.display())
        })
    }
}

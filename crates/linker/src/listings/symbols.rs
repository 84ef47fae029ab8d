//! The listings that resolution alone can give: `-t`, `-y`, `--why-extract`, `--print-archive-stats` and `--cref`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::base::elf::show;
use crate::base::ids::{FileId, NameId};
use crate::base::report::Report;
use crate::input::SymbolClass;
use crate::resolve::{ResolutionEvent, Resolved};

impl Resolved<'_> {
    /// `-t`, `-y`, `--why-extract`, `--print-archive-stats` and the warnings so far. After
    /// [`resolve_again`](crate::resolve_again), a link can no longer tell these of the files that were replaced.
    pub fn extractions(&self) -> Report {
        let mut report = Report { warnings: self.warnings.clone(), ..Report::default() };
        // Writing to strings cannot fail.
        let _ = self.list_inputs(&mut report);
        report
    }

    pub(crate) fn list(&self, report: &mut Report) -> std::fmt::Result {
        if self.options.listings.cross_references {
            self.cross_references(&mut report.cross_references)?;
        }
        self.list_inputs(report)
    }

    fn list_inputs(&self, report: &mut Report) -> std::fmt::Result {
        let listings = &self.options.listings;
        if listings.trace_files {
            for file in self.loaded_files() {
                writeln!(report.messages, "{}", self.files[file].input.name)?;
            }
        }
        self.trace_symbols(&mut report.messages)?;
        if listings.why_extract {
            self.why_extract(&mut report.why_extract)?;
        }
        if listings.archive_statistics {
            self.archive_statistics(&mut report.archive_statistics)?;
        }
        Ok(())
    }

    fn loaded_files(&self) -> impl Iterator<Item = FileId> {
        self.resolution.order.iter().copied().filter(|&file| self.resolution.is_loaded[file])
    }

    fn trace_symbols(&self, out: &mut String) -> std::fmt::Result {
        let traced: Vec<NameId> =
            self.options.listings.trace_symbols.iter().filter_map(|name| self.names.find(name)).collect();
        if traced.is_empty() {
            return Ok(());
        }
        for &id in &self.resolution.order {
            let file = &self.files[id];
            for (global, name) in file.globals.iter().zip(&self.names.of_file[id]) {
                if !traced.contains(name) {
                    continue;
                }
                let what = match (global.class, self.resolution.is_loaded[id]) {
                    (class, false) if class.is_definition() && file.library().is_none() => "lazy definition of",
                    (SymbolClass::Mention | SymbolClass::OldVersion, _) | (_, false) => continue,
                    (SymbolClass::Undefined | SymbolClass::WeakUndefined, _) => "reference to",
                    (SymbolClass::Common, _) => "common definition of",
                    _ if file.library().is_some() => "shared definition of",
                    _ => "definition of",
                };
                writeln!(out, "{}: {what} {}", file.input.name, show(self.names.text[*name]))?;
            }
        }
        Ok(())
    }

    fn why_extract(&self, out: &mut String) -> std::fmt::Result {
        out.push_str("reference\textracted\tsymbol\n");
        for event in &self.resolution.events {
            if let ResolutionEvent::Extracted { member, name, by, .. } = *event {
                let by = &self.files[by].input.name;
                let member = &self.files[member].input.name;
                writeln!(out, "{by}\t{member}\t{}", self.spell_global(name))?;
            }
        }
        Ok(())
    }

    fn archive_statistics(&self, out: &mut String) -> std::fmt::Result {
        out.push_str("members\textracted\tarchive\n");
        let name_of = |id: FileId| &self.files[id].input.name;
        let members: Vec<FileId> = self.files.ids().filter(|&id| name_of(id).member.is_some()).collect();
        for archive in members.chunk_by(|&one, &next| name_of(one).path == name_of(next).path) {
            let loaded = archive.iter().filter(|&&id| self.resolution.is_loaded[id]).count();
            writeln!(out, "{}\t{loaded}\t{}", archive.len(), name_of(archive[0]).path.display())?;
        }
        Ok(())
    }

    fn cross_references(&self, out: &mut String) -> std::fmt::Result {
        let mut users: BTreeMap<NameId, Vec<FileId>> = BTreeMap::new();
        for &file in &self.resolution.objects {
            let symbols = self.files[file].globals.iter().zip(&self.names.of_file[file]);
            for (_, &name) in symbols.filter(|(global, _)| global.class != SymbolClass::Mention) {
                users.entry(name).or_default().push(file);
            }
        }
        writeln!(out, "\nCross Reference Table\n\n{:<50}File", "Symbol")?;
        for (name, users) in users.into_iter().filter(|&(name, _)| self.definition(name).is_some()) {
            let owner = self.resolution.symbols[name].file;
            writeln!(out, "{:<49} {}", self.spell_global(name), self.files[owner].input.name)?;
            for user in users.into_iter().filter(|&user| user != owner) {
                writeln!(out, "{:<50}{}", "", self.files[user].input.name)?;
            }
        }
        Ok(())
    }
}

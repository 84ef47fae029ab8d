//! The second half of a link: plan, lay out, write.

use std::mem;

use hashbrown::HashMap;

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf;
use crate::base::ids::{FileId, OutputSectionId, SectionId};
use crate::base::input::Input;
use crate::base::report::Report;
use crate::base::typed_diagnostics::{TypedDiagnostics, TypedResult};
use crate::layout::{Image, Layout, SymbolAddresses};
use crate::listings;
use crate::options::Options;
use crate::output_sections::{OutputSections, SymbolTable};
use crate::plan::Plan;
use crate::resolve::{Resolved, resolve};
use crate::sections::{
    GotRelaxation, IgnoredRelocations, InputSections, LiveMarks, Payload, RelocationScanner, classify,
    make_gathered_roots, mark,
};
use crate::synthetic::SyntheticSection;
use crate::target::Target;
use crate::target::x86_64::X86_64;
use crate::write::synthetic::gdb_index;
use crate::write::{OutputWriter, SectionContents, Sink, WriteProgress, compress, debug_names};

/// How far a 32-bit offset reaches.
const REACH: u64 = 1 << 31;

/// A link that is written, apart from the tail and what depends on it.
pub struct Emitted<'a> {
    plan: Plan<'a>,
    outputs: OutputSections<'a>,
    symbols: SymbolTable,
    /// With the tail as it is in the inputs.
    layout: Layout,
    addresses: SymbolAddresses,
    sink: &'a Sink,
    progress: WriteProgress,
    diagnostics: TypedDiagnostics,
}

/// Which sections the roots of a link reach.
pub struct LiveSections(LiveMarks);

impl LiveSections {
    /// Whether the section with this ELF index is reached.
    pub fn contains(&self, file: FileId, section: usize) -> bool {
        self.0.has_section(SectionId::new(file, section)) && self.0.is_live(SectionId::new(file, section))
    }
}

impl<'a> Resolved<'a> {
    /// Writes the whole output, with the tail as it is in the inputs.
    pub fn link(&self, target: &Target, sink: &Sink) -> Result<Report> {
        Ok(self.link_typed(target, sink)?)
    }

    /// Like [`link`](Self::link), with errors that say what they are about.
    pub fn link_typed(&self, target: &Target, sink: &Sink) -> TypedResult<Report> {
        Emitted::new(self, target, sink)?.finish_typed(&[])
    }

    /// Writes all that does not depend on the tail. Run it beside the work that makes the payloads.
    pub fn emit<'r>(&'r self, target: &'r Target, sink: &'r Sink) -> Result<Emitted<'r>> {
        Ok(self.emit_typed(target, sink)?)
    }

    /// Like [`emit`](Self::emit), with errors that say what they are about.
    pub fn emit_typed<'r>(&'r self, target: &'r Target, sink: &'r Sink) -> TypedResult<Emitted<'r>> {
        let mut emitted = Emitted::new(self, target, sink)?;
        emitted.progress = emitted.write_early()?;
        Ok(emitted)
    }

    /// What `--gc-sections` would keep if it did not follow the relocations for which
    /// `ignore(file, section index, offset)` holds.
    pub fn reach(&self, ignore: &(dyn Fn(FileId, usize, u64) -> bool + Sync)) -> Result<LiveSections> {
        let sections = classify(self, &X86_64, true)?;
        Ok(self.mark_without(&sections, ignore))
    }

    /// Like [`reach`](Self::reach), but for the output as it will be. Without `--gc-sections`, that also has the
    /// sections which a program can find by their place, as between `__start_` and `__stop_`.
    pub fn reach_in_output(&self, ignore: &(dyn Fn(FileId, usize, u64) -> bool + Sync)) -> Result<LiveSections> {
        let mut sections = classify(self, &X86_64, true)?;
        if !self.options.sections.gc {
            make_gathered_roots(self, &mut sections);
        }
        Ok(self.mark_without(&sections, ignore))
    }

    fn mark_without(&self, sections: &InputSections<'a>, ignore: IgnoredRelocations<'_>) -> LiveSections {
        let scanner = RelocationScanner { link: self, target: &X86_64, sections, got_relaxation: GotRelaxation::None };
        LiveSections(mark::run(scanner, Some(ignore)))
    }
}

/// The listings that `options` ask for, as far as a link that has failed can give them. That is when they matter most.
pub fn list_after_failure(options: &Options, inputs: &[Input<'_>]) -> Report {
    let mut options = options.clone();
    let mut report = Report::default();
    let sink = Sink::nowhere();
    let checks = &mut options.checks;
    checks.keep_going = true;
    checks.allow_undefined_version = true;
    let Ok(link) = resolve(&options, inputs) else { return report };
    // Writing to strings cannot fail.
    let _ = match Emitted::new(&link, &X86_64, &sink) {
        Ok(emitted) => listings::list(&emitted.image(), &mut report),
        Err(_) => link.list(&mut report),
    };
    report
}

impl<'a> Emitted<'a> {
    fn new(link: &'a Resolved<'a>, target: &'a Target, sink: &'a Sink) -> TypedResult<Self> {
        let attempt = |got_relaxation| {
            let mut diagnostics = TypedDiagnostics::from(link.warnings.clone());
            let plan = Plan::new(link, target, got_relaxation, &mut diagnostics)?;
            let (mut outputs, symbols) = diagnostics.run_plain(|plain| OutputSections::new(&plan, plain))?;
            let layout = diagnostics.run_plain(|plain| Layout::new(&plan, &mut outputs, &[], plain))?;
            let addresses = SymbolAddresses::default();
            Ok(Self {
                plan,
                outputs,
                symbols,
                layout,
                addresses,
                sink,
                progress: WriteProgress::default(),
                diagnostics,
            })
        };
        let no_relax = link.options.sections.no_relax;
        let first: TypedResult<Self> = attempt(if no_relax { GotRelaxation::None } else { GotRelaxation::All });
        let mut emitted = first?;
        // Only the layout tells whether everything is in reach of a GOT load that was made direct. It nearly always is.
        if !no_relax && emitted.layout.span(&emitted.outputs) >= REACH {
            drop(emitted);
            emitted = attempt(GotRelaxation::ToCode)?;
        }
        emitted.addresses = SymbolAddresses::new(&emitted.plan, &emitted.outputs, &emitted.layout);
        Ok(emitted)
    }

    /// The first section of the tail, if nothing before it depends on the payloads.
    fn independent_tail(&self) -> Option<OutputSectionId> {
        // A script can compute anything from the tail's size.
        let may_all_move = !self.plan.link.options.script.assignments.is_empty() || !self.outputs.data.is_empty();
        self.outputs.tail.first().copied().filter(|_| !may_all_move)
    }

    fn image(&self) -> Image<'_, 'a> {
        Image::new(&self.plan, &self.outputs, &self.symbols, &self.layout, &self.addresses)
    }

    fn write_early(&mut self) -> Result<WriteProgress> {
        let Some(tail) = self.independent_tail() else { return Ok(WriteProgress::default()) };
        self.layout.assign_offsets(&self.plan, &self.outputs, &mut Diagnostics::default())?;
        let mut image = self.image();
        image.first_late_address = self.layout.extents[tail].address;
        let whole = HashMap::new();
        let contents = SectionContents::new(&image, &[], &whole);
        // `finish` makes the headers again, and reports what is wrong with them.
        OutputWriter::new(contents, self.sink, &mut Diagnostics::default()).write_early()
    }

    /// Completes the output. Tail sections without a payload are copied as they are.
    pub fn finish(self, payloads: &[Payload<'_>]) -> Result<Report> {
        Ok(self.finish_typed(payloads)?)
    }

    /// Like [`finish`](Self::finish), with errors that say what they are about.
    pub fn finish_typed(mut self, payloads: &[Payload<'_>]) -> TypedResult<Report> {
        let mut diagnostics = mem::take(&mut self.diagnostics);
        let mut report = diagnostics.run_plain(|plain| self.write_rest(payloads, plain))?;
        report.prepend_warnings(diagnostics);
        if self.plan.link.options.skip_teardown {
            mem::forget(self);
        }
        Ok(report)
    }

    /// Gives the listings.
    fn write_rest(&mut self, payloads: &[Payload<'_>], diagnostics: &mut Diagnostics) -> Result<Report> {
        if !payloads.is_empty() {
            let layout = Layout::new(&self.plan, &mut self.outputs, payloads, diagnostics)?;
            let old = mem::replace(&mut self.layout, layout);
            if self.has_only_tail_moved(&old, payloads) {
                self.addresses.follow_tail(&self.plan, &self.layout);
            } else {
                self.addresses = SymbolAddresses::new(&self.plan, &self.outputs, &self.layout);
                self.progress = WriteProgress::default();
            }
        }
        let whole = self.make_whole_sections(payloads, diagnostics)?;
        self.layout.assign_offsets(&self.plan, &self.outputs, diagnostics)?;
        self.layout.check_hardening(&self.plan, &self.outputs, diagnostics);
        let progress = mem::take(&mut self.progress);
        let image = self.image();
        let contents = SectionContents::new(&image, payloads, &whole);
        OutputWriter::new(contents, self.sink, diagnostics).write_rest(progress, diagnostics)?;
        diagnostics.check_under(self.plan.link.options)?;
        let mut report = Report::default();
        listings::list(&image, &mut report).map_err(|error| Diagnostics::error(error.to_string()))?;
        Ok(report)
    }

    /// Whether what was worked out and written under the `old` layout still holds. A script can put a fat binary anywhere.
    fn has_only_tail_moved(&self, old: &Layout, payloads: &[Payload<'_>]) -> bool {
        let Some(first) = self.independent_tail() else { return false };
        let tail = &self.outputs.tail;
        let tail_address = old.extents[first].address;
        let is_as_expected = |id: OutputSectionId| {
            let (before, now) = (&old.extents[id], &self.layout.extents[id]);
            if tail.contains(&id) {
                before.address >= tail_address
            } else {
                (before.address, before.size) == (now.address, now.size)
            }
        };
        let is_in_tail = |payload: &Payload<'_>| {
            self.outputs.of_section(&self.plan, payload.id.0).is_none_or(|id| tail.contains(&id))
        };
        self.layout.extents[first].address == tail_address
            && self.outputs.in_order().all(is_as_expected)
            && payloads.iter().all(is_in_tail)
    }

    /// Makes the sections whose sizes are known only with their contents, and gives them those sizes.
    fn make_whole_sections(
        &mut self,
        payloads: &[Payload<'_>],
        diagnostics: &mut Diagnostics,
    ) -> Result<HashMap<OutputSectionId, Vec<u8>>> {
        let mut whole = HashMap::new();
        let options = self.plan.link.options;
        if options.sections.debug_names && !options.is_relocatable() {
            let merged = debug_names::merge(&SectionContents::new(&self.image(), payloads, &whole), diagnostics);
            diagnostics.check()?;
            if let Some((output, bytes)) = merged {
                self.layout.extents[output].size = bytes.len() as u64;
                whole.insert(output, bytes);
            }
        }
        if self.outputs.of_synthetic(SyntheticSection::GdbIndex).is_none()
            && self.plan.link.options.sections.compress.is_empty()
        {
            return Ok(whole);
        }
        let image = self.image();
        let compressed = compress::run(&SectionContents::new(&image, payloads, &whole), diagnostics)?;
        if let Some(output) = self.outputs.of_synthetic(SyntheticSection::GdbIndex) {
            whole.insert(output, gdb_index::build(&image, diagnostics)?);
        }
        for (output, bytes) in compressed {
            self.outputs.list[output].attributes.flags |= elf::SHF_COMPRESSED;
            self.layout.extents[output].alignment = 1;
            whole.insert(output, bytes);
        }
        for (&output, bytes) in whole.iter() {
            self.layout.extents[output].size = bytes.len() as u64;
        }
        Ok(whole)
    }
}

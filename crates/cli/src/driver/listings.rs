//! Sends each listing of a link where the options say.

use std::path::Path;

use offld_linker::{Report, Result};

use crate::arguments::Settings;
use crate::errors::cannot;
use crate::messages::print;
use crate::output;

pub(super) fn write(report: &Report, settings: &Settings) -> Result<()> {
    let standard_output = Path::new("-");
    let map = if report.cross_references.is_empty() {
        settings.map.as_deref()
    } else {
        settings.map.as_deref().or(Some(standard_output))
    };
    let listings: [(Option<&Path>, &str, &[&str]); 5] = [
        (Some(standard_output), "", &[&report.messages]),
        (settings.why_extract.as_deref(), "--why-extract=", &[&report.why_extract]),
        (settings.collected.as_deref(), "--print-gc-sections=", &[&report.collected]),
        (settings.archive_statistics.as_deref(), "--print-archive-stats=", &[&report.archive_statistics]),
        (map, "map", &[&report.map, &report.cross_references]),
    ];
    for (path, kind, parts) in listings {
        match path {
            Some(path) if path == standard_output => print(parts.concat().as_bytes())?,
            Some(path) => output::overwrite(path, parts.concat().as_bytes())
                .map_err(|error| cannot(&format!("open {kind} file"), path, &error))?,
            None => {}
        }
    }
    Ok(())
}

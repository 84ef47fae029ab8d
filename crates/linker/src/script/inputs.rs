//! Input section descriptions, such as `KEEP(*(SORT(.init_array.*)))`.

use super::expression::number;
use super::lexer::{Lexer, TokenMode};
use super::syntax::{FilePattern, InputSectionDescription, SectionPattern, SortKey};
use crate::base::diagnostics::Result;
use crate::base::elf::{self, SectionFlags, show};
use crate::base::glob::Glob;

/// One input section description. Patterns that are sorted differently are split into several.
pub(super) fn input_descriptions(lexer: &mut Lexer, output: usize) -> Result<Vec<InputSectionDescription>> {
    let keep = lexer.eat("KEEP");
    if keep {
        lexer.expect("(")?;
    }
    let (with_flags, without_flags) =
        if lexer.eat("INPUT_SECTION_FLAGS") { flag_filter(lexer)? } else { Default::default() };
    let excluded_everywhere = excluded_files(lexer)?;
    refuse_class(lexer)?;
    let sorts_files = lexer.eat("SORT") || lexer.eat("SORT_BY_NAME");
    let glob = if sorts_files { Glob::new(&lexer.name_in_brackets()?) } else { lexer.glob(TokenMode::Pattern)? };
    let file = FilePattern(glob);
    let blank = InputSectionDescription {
        output,
        file,
        patterns: Vec::new(),
        sorts_files,
        sort: Vec::new(),
        is_unsorted: false,
        reverse: false,
        keep,
        with_flags,
        without_flags,
    };
    let mut descriptions = Vec::new();
    if lexer.eat("(") {
        section_patterns(lexer, &blank, &mut descriptions)?;
    } else if blank.file.0.as_literal() != Some(b"CONSTRUCTORS") {
        // A file name alone takes all of that file's sections.
        let all = SectionPattern { name: Glob::new(b"*"), excluded_files: Vec::new() };
        descriptions.push(InputSectionDescription { patterns: vec![all], ..blank });
    }
    for pattern in descriptions.iter_mut().flat_map(|description| &mut description.patterns) {
        pattern.excluded_files.extend(excluded_everywhere.iter().cloned());
    }
    if keep {
        lexer.expect(")")?;
    }
    Ok(descriptions)
}

/// lld's `CLASS(NAME)` would otherwise read as a pattern that matches nothing.
pub(super) fn refuse_class(lexer: &mut Lexer) -> Result<()> {
    if lexer.eat("CLASS") {
        return Err(lexer.error("CLASS is not supported; put its patterns in an output section"));
    }
    Ok(())
}

/// Patterns up to the closing bracket.
fn section_patterns(
    lexer: &mut Lexer,
    blank: &InputSectionDescription,
    descriptions: &mut Vec<InputSectionDescription>,
) -> Result<()> {
    let sorts = [
        ("SORT", Some(SortKey::Name)),
        ("SORT_BY_NAME", Some(SortKey::Name)),
        ("SORT_BY_ALIGNMENT", Some(SortKey::Alignment)),
        ("SORT_BY_INIT_PRIORITY", Some(SortKey::InitPriority)),
        ("SORT_NONE", None),
        ("REVERSE", None),
    ];
    let mut excluded = Vec::new();
    while !lexer.eat(")") {
        if let Some((keyword, key)) = sorts.into_iter().find(|(keyword, _)| lexer.eat(keyword)) {
            let mut sorted = blank.clone();
            sorted.sort.extend(key);
            sorted.reverse |= keyword == "REVERSE";
            sorted.is_unsorted |= keyword == "SORT_NONE";
            lexer.expect("(")?;
            lexer.nested(|lexer| section_patterns(lexer, &sorted, descriptions))?;
        } else if lexer.peek(TokenMode::Section) == b"EXCLUDE_FILE" {
            excluded = excluded_files(lexer)?;
        } else if !lexer.eat(",") {
            let pattern = SectionPattern { name: lexer.glob(TokenMode::Pattern)?, excluded_files: excluded.clone() };
            match descriptions.last_mut() {
                Some(last) if is_sorted_alike(last, blank) => last.patterns.push(pattern),
                _ => descriptions.push(InputSectionDescription { patterns: vec![pattern], ..blank.clone() }),
            }
        }
    }
    Ok(())
}

fn is_sorted_alike(one: &InputSectionDescription, other: &InputSectionDescription) -> bool {
    one.sort == other.sort && one.is_unsorted == other.is_unsorted && one.reverse == other.reverse
}

fn excluded_files(lexer: &mut Lexer) -> Result<Vec<FilePattern>> {
    let mut files = Vec::new();
    if lexer.eat("EXCLUDE_FILE") {
        lexer.expect("(")?;
        while !lexer.eat(")") {
            files.push(FilePattern(lexer.glob(TokenMode::Pattern)?));
        }
    }
    Ok(files)
}

/// The flags that a section must have, and those that it must not.
fn flag_filter(lexer: &mut Lexer) -> Result<(SectionFlags, SectionFlags)> {
    let mut with = SectionFlags::default();
    let mut without = SectionFlags::default();
    lexer.expect("(")?;
    while !lexer.eat(")") {
        let side = if lexer.eat("!") { &mut without } else { &mut with };
        *side |= match &lexer.token(TokenMode::Expression)?[..] {
            b"SHF_WRITE" => elf::SHF_WRITE,
            b"SHF_ALLOC" => elf::SHF_ALLOC,
            b"SHF_EXECINSTR" => elf::SHF_EXECINSTR,
            b"SHF_MERGE" => elf::SHF_MERGE,
            b"SHF_STRINGS" => elf::SHF_STRINGS,
            b"SHF_LINK_ORDER" => elf::SHF_LINK_ORDER,
            b"SHF_GROUP" => elf::SHF_GROUP,
            b"SHF_TLS" => elf::SHF_TLS,
            b"SHF_X86_64_LARGE" => elf::SHF_X86_64_LARGE,
            b"SHF_INFO_LINK" => elf::SHF_INFO_LINK,
            b"SHF_OS_NONCONFORMING" => elf::SHF_OS_NONCONFORMING,
            b"SHF_COMPRESSED" => elf::SHF_COMPRESSED,
            b"SHF_EXCLUDE" => elf::SHF_EXCLUDE,
            b"SHF_GNU_RETAIN" => elf::SHF_GNU_RETAIN,
            other => match number(other) {
                Some(bits) => SectionFlags(bits),
                None => return Err(lexer.error(&format!("unrecognised flag: {}", show(other)))),
            },
        };
        lexer.eat("&");
    }
    Ok((with, without))
}

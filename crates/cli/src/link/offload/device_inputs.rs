//! Joins the files that a device link's own command line names with the device code in the host's inputs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use object::elf;
use offld_bundler::{TargetId, is_bundle};
use offld_linker::{Input, Result, Store, machine_of};

use super::images::{self, Image};
use super::targets::TargetInputs;
use crate::support::files::is_bitcode;

/// The inputs of one device link. `is_whole` says that `--whole-archive` is in force where its command line ends.
pub(super) fn join<'a>(
    part: &TargetInputs<'a>,
    named: &[Input<'a>],
    is_whole: bool,
    store: &'a Store,
) -> Result<Vec<Input<'a>>> {
    let mut plain = Vec::new();
    let mut extracted = Vec::new();
    for input in named {
        match device_code_for(input, &part.target, store)? {
            Some(code) => extracted.extend(code),
            None => plain.push(input.clone()),
        }
    }
    let mut found = Vec::new();
    let mut members = Vec::new();
    for input in &part.inputs {
        if is_whole && input.flags.lazy {
            members.push(loaded(input));
        } else {
            found.push(input.clone());
        }
    }
    let found = merge(found, members);
    let named = merge(plain, extracted);
    // The first weak definition wins. On clang's own line, clang has chosen the order.
    Ok(if part.has_clangs_line() { merge(named, found) } else { merge(found, named) })
}

/// What a host object holds for `target`, or `None` if the file is no host object.
fn device_code_for<'a>(input: &Input<'a>, target: &TargetId, store: &'a Store) -> Result<Option<Vec<Input<'a>>>> {
    let images = if is_bundle(input.bytes) {
        images::of_bundle(input, store)?.1
    } else if machine_of(input.bytes) != Some(elf::EM_X86_64.0) {
        return Ok(None);
    } else if is_bitcode(input.bytes) {
        images::of_bitcode(input, store)?
    } else {
        images::of_object(input)?
    };
    // A static library may well have members with host code alone. Any other such file is for the link to refuse.
    if images.is_empty() && input.name.member.is_none() {
        return Ok(None);
    }
    let suits = |image: &&Image<'_>| image.is_linked_here() && image.joins(target);
    Ok(Some(images.iter().filter(suits).map(|image| input.with_bytes(image.bytes)).collect()))
}

/// Appends those of `more` that are new. The same code may come by two ways, and is loaded if either way loads it.
fn merge<'a>(mut inputs: Vec<Input<'a>>, more: Vec<Input<'a>>) -> Vec<Input<'a>> {
    if more.is_empty() {
        return inputs;
    }
    let mut places = HashMap::new();
    for (index, input) in inputs.iter().enumerate() {
        places.entry(input.bytes).or_insert(index);
    }
    for input in more {
        match places.entry(input.bytes) {
            Entry::Occupied(place) => inputs[*place.get()].flags.lazy &= input.flags.lazy,
            Entry::Vacant(place) => {
                place.insert(inputs.len());
                inputs.push(input);
            }
        }
    }
    inputs
}

fn loaded<'a>(member: &Input<'a>) -> Input<'a> {
    let mut member = member.clone();
    member.flags.lazy = false;
    member
}

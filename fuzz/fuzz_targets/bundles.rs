//! Plain, compressed and text bundles, and their entry ids. What is read must survive being written.
#![no_main]

use offld_bundler::{Entry, EntryId, NewEntry, TargetId, read_bundle, read_text_bundle, walk, write_bundle};

/// Larger bundles are within the limits, but only slow the fuzzer.
const MAX_SIZE: u64 = 16 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = read_text_bundle(bytes, "//");
    for stored in walk(bytes).unwrap_or_default().iter().filter(|stored| stored.unpacked_size() < MAX_SIZE) {
        let Ok(unpacked) = stored.unpack() else { continue };
        let Ok(entries) = unpacked.entries() else { continue };
        for target in entries.iter().filter_map(|entry| EntryId::parse(entry.id).target_id()) {
            assert_eq!(target.to_string().parse::<TargetId>(), Ok(target));
        }
        let written = write_bundle(entries.iter().map(|it| NewEntry::new(it.id, it.bytes)).collect(), 8).concat();
        assert_eq!(contents(&read_bundle(&written).unwrap()), contents(&entries));
    }
});

fn contents<'a>(entries: &[Entry<'a>]) -> Vec<(&'a str, &'a [u8])> {
    entries.iter().map(|entry| (entry.id, entry.bytes)).collect()
}

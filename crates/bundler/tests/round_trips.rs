//! Seeded properties: what is written is read back, and damage is an error and never a panic.

use std::io::Write;

use fastrand::Rng;
use offld_bundler::*;

type Model = Vec<(String, Vec<u8>)>;

fn random_entries(rng: &mut Rng) -> Model {
    let phrases: [&[u8]; 5] = [b"CCOB", b"__CLANG_OFFLOAD_BUNDLE__", &[0; 300], b"\n", b"\x10\xff\x10\xad"];
    let entry = |index| {
        let phrase = |_| if rng.bool() { phrases[rng.usize(..5)].to_vec() } else { rng.u64(..).to_le_bytes().to_vec() };
        (format!("hipv4-amdgcn-amd-amdhsa--gfx{index}"), (0..index * 7 % 40).flat_map(phrase).collect())
    };
    let mut model: Model = (0..9).map(entry).collect();
    model.retain(|_| rng.bool());
    model
}

/// Each payload is cut in two at a random place.
fn new_entries<'m>(rng: &mut Rng, model: &'m Model) -> Vec<NewBundleEntry<'m>> {
    let entry = |(id, bytes): &'m (String, Vec<u8>)| {
        let (first, second) = bytes.split_at(rng.usize(..=bytes.len()));
        NewBundleEntry { id: id.clone(), pieces: vec![first.into(), second.into()] }
    };
    model.iter().map(entry).collect()
}

fn version_1(plain: &[u8], method: CompressionMethod) -> Vec<u8> {
    let header = [&b"CCOB\x01\0"[..], &[method as u8, 0], &(plain.len() as u32).to_le_bytes(), &[0; 8]].concat();
    if method == CompressionMethod::Zstd {
        // A stream, so its frame states no size.
        return [header, zstd::encode_all(plain, 1).unwrap()].concat();
    }
    let mut encoder = flate2::write::ZlibEncoder::new(header, flate2::Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn in_random_form(rng: &mut Rng, model: &Model) -> Vec<u8> {
    let plain = write_bundle(new_entries(rng, model), 1 << rng.u32(..=12));
    let hash = if rng.bool() { ContentHash::Md5 } else { ContentHash::Xxh3 };
    match rng.u16(..5) {
        0 => version_1(&plain.concat(), CompressionMethod::Zlib),
        1 => version_1(&plain.concat(), CompressionMethod::Zstd),
        version @ (2 | 3) => {
            compress(&plain, &Compression { level: rng.i32(-3..8), version: Some(version), hash }).unwrap()
        }
        _ => plain.concat(),
    }
}

fn model_of(entries: &[BundleEntry<'_>]) -> Model {
    entries.iter().map(|entry| (entry.id.to_owned(), entry.bytes.to_vec())).collect()
}

fn read_section(section: &[u8]) -> Result<Vec<Model>> {
    walk(section)?.iter().map(|stored| Ok(model_of(&stored.unpack()?.entries()?))).collect()
}

/// An offload container of either version. Version 1 takes one image.
fn container(version: u32, images: &[(String, Vec<u8>)]) -> Vec<u8> {
    let words = |values: &[usize]| values.iter().flat_map(|&value| (value as u64).to_le_bytes()).collect::<Vec<_>>();
    let mut table = Vec::new();
    let mut heap = Vec::new();
    let heap_start = 32 + 40 * images.len();
    for (target, bytes) in images {
        let key = heap_start + heap.len();
        let string = [key, key + 5, target.len()];
        heap.extend([b"arch\0", target.as_bytes(), b"\0", &words(&string[..=version as usize])].concat());
        table.extend([2, 0, 4, 0, 0, 0, 0, 0]);
        table.extend(words(&[key + 6 + target.len(), 1, heap_start + heap.len(), bytes.len()]));
        heap.extend(bytes);
    }
    let header = words(&[heap_start + heap.len(), 32, if version == 1 { 40 } else { images.len() }]);
    [&b"\x10\xff\x10\xad"[..], &version.to_le_bytes(), &header, &table, &heap].concat()
}

fn containers(rng: &mut Rng, model: &Model) -> Vec<u8> {
    if rng.bool() { container(2, model) } else { model.chunks(1).flat_map(|image| container(1, image)).collect() }
}

#[test]
fn a_section_of_bundles_in_any_form_reads_back() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let models: Vec<_> = (0..rng.usize(..4)).map(|_| random_entries(rng)).collect();
        let padded = |model| [in_random_form(rng, model), vec![0; rng.usize(..3) * 11]].concat();
        let section: Vec<_> = models.iter().flat_map(padded).collect();
        assert_eq!(read_section(&section), Ok(models), "seed {seed}");
    }
}

#[test]
fn text_bundles_and_containers_read_back() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let model = random_entries(rng);
        let text = write_text_bundle(new_entries(rng, &model), "//").concat();
        assert_eq!(model_of(&read_text_bundle(&text, "//").unwrap()), model, "seed {seed}");
        let section = containers(rng, &model);
        let images = read_containers(&section).unwrap();
        assert!(images.iter().all(|image| image.offload_kind == OffloadKind::Hip));
        assert_eq!(Model::from_iter(images.iter().map(|it| (it.target.into(), it.bytes.into()))), model, "seed {seed}");
    }
}

#[test]
fn compression_depends_on_every_byte_and_not_on_the_pieces() {
    let hash = |bundle: &[u8]| StoredBundle::at(bundle, 0).unwrap().header.unwrap().hash;
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let model = random_entries(rng);
        let pieces = write_bundle(new_entries(rng, &model), 8);
        let mut plain = pieces.concat();
        let bundle = compress(&pieces, &Compression::default()).unwrap();
        assert_eq!(compress(&[plain.clone().into()], &Compression::default()).unwrap(), bundle, "seed {seed}");
        let place = rng.usize(..plain.len());
        plain[place] ^= 1;
        assert_ne!(hash(&compress(&[plain.into()], &Compression::default()).unwrap()), hash(&bundle), "seed {seed}");
    }
}

#[test]
fn a_table_that_targets_share_is_stored_once_with_any_number_of_threads() {
    let mut table = vec![0; 6 << 20];
    Rng::with_seed(0).fill(&mut table);
    // The larger bundle is one that zstd's own threads share.
    for copies in [3, 22] {
        let plain =
            write_bundle((0..copies).map(|index| NewBundleEntry::new(index.to_string(), &table)).collect(), 4096);
        let [one, many] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| compress(&plain, &Compression::default()).unwrap())
        });
        assert!(one == many && one.len() < table.len() * 11 / 10, "{copies} copies took {} bytes", one.len());
    }
}

#[test]
fn a_magic_in_the_content_is_not_seen_in_the_compressed_bundle() {
    // zstd stores random bytes as they are.
    let mut payload = vec![0; 300_000];
    Rng::with_seed(0).fill(&mut payload);
    for place in [0, 1000, 200_000] {
        payload[place..place + 4].copy_from_slice(b"CCOB");
    }
    let plain =
        write_bundle(vec![NewBundleEntry::new("one", &payload), NewBundleEntry::new("two", &payload)], 4096).concat();
    let from_elsewhere = version_1(&plain, CompressionMethod::Zstd);
    assert!(has_stray_magic(&from_elsewhere));
    let stored = StoredBundle::at(&from_elsewhere, 0).unwrap();
    let settings = Compression::default();
    for bundle in [compress(&[(&plain).into()], &settings), recompress(&stored, &stored.unpack().unwrap(), &settings)] {
        let bundle = bundle.unwrap();
        assert_eq!(bundle.windows(4).filter(|bytes| bytes == b"CCOB").count(), 1);
        assert!(StoredBundle::at(&bundle, 0).unwrap().unpack().unwrap().bytes == plain);
        assert!(bundle.len() < payload.len() * 11 / 10, "the second copy took space");
    }
}

#[test]
fn the_names_of_the_first_release_still_serve() {
    let bundle = compress(&write_bundle(vec![NewEntry::new("id", &b"code"[..])], 1), &Compression::default()).unwrap();
    let stored: Stored<'_> = Stored::at(&bundle, 0).unwrap();
    assert!(matches!(stored.header, Some(CompressedHeader { method: Method::Zstd, .. })));
    let unpacked: Unpacked<'_> = stored.unpack().unwrap();
    assert_eq!(unpacked.entries().unwrap(), [Entry { id: "id", offset: 58, bytes: b"code" }]);
    let image = Image { offload_kind: OffloadKind::Hip, triple: "", target: "gfx90a", bytes: b"code" };
    assert_eq!(read_containers(&container(1, &[("gfx90a".into(), b"code".into())])).unwrap(), [image]);
}

#[test]
fn a_cut_bundle_or_container_is_refused() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut model = random_entries(rng);
        model.push(("last".into(), vec![1; 9]));
        let bundle = in_random_form(rng, &model);
        let container = container(2, &model);
        assert!(read_section(&bundle[..rng.usize(1..bundle.len())]).is_err(), "seed {seed}");
        assert!(read_containers(&container[..rng.usize(1..container.len())]).is_err(), "seed {seed}");
    }
}

#[test]
fn a_changed_header_gives_entries_or_an_error_with_its_offset() {
    let mut refusals = 0;
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let model = random_entries(rng);
        let mut bytes = if seed % 2 == 0 { in_random_form(rng, &model) } else { container(2, &model) };
        let place = rng.usize(..bytes.len().min(100));
        bytes[place] = rng.choice([0, 1, 0x7f, 0xff]).unwrap();
        let error = if seed % 2 == 0 { read_section(&bytes).err() } else { read_containers(&bytes).err() };
        if let Some(error) = error {
            assert!(matches!(error, Error::Malformed { offset, .. } if offset < bytes.len() as u64), "seed {seed}");
            refusals += 1;
        }
    }
    assert!(refusals > 1000, "only {refusals} were refused");
}

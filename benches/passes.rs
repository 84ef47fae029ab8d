//! The engine's stages and bundle compression, on generated inputs in memory.

#[path = "../tests/properties/generate.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod generate;

use criterion::{BatchSize, Criterion, Throughput};
use offld_bundler::{Compression, NewEntry, PAGE_ALIGNMENT, compress, total_size, write_bundle};
use offld_linker::options::{BuildId, Icf};
use offld_linker::{Options, OutputKind, Sink, X86_64, link, resolve};

const FILES: usize = 200;
const FUNCTIONS: usize = 400;

/// A name, and the options that bring a pass into play.
type Variant = (&'static str, fn(&mut Options));

const VARIANTS: [Variant; 5] = [
    ("plain", |_| {}),
    ("gc", |options| options.sections.gc = true),
    ("icf", |options| options.sections.icf = Icf::All),
    ("tail merging", |options| options.sections.optimize = Some(2)),
    ("build id", |options| options.sections.build_id = BuildId::Strong(20)),
];

fn engine(criterion: &mut Criterion) {
    let objects = generate::library(0, FILES, FUNCTIONS);
    let inputs = generate::inputs(&objects);
    let options = Options::new(OutputKind::Shared);
    let mut group = criterion.benchmark_group("engine");
    group.throughput(Throughput::Elements((FILES * FUNCTIONS) as u64));

    group.bench_function("resolve", |bencher| bencher.iter(|| resolve(&options, &inputs).unwrap()));
    for (name, vary) in VARIANTS {
        let mut options = options.clone();
        vary(&mut options);
        group.bench_function(format!("emit, {name}"), |bencher| {
            bencher.iter_batched_ref(
                || (resolve(&options, &inputs).unwrap(), Sink::memory()),
                |(resolved, sink)| resolved.link(&X86_64, sink).unwrap(),
                BatchSize::PerIteration,
            );
        });
    }
    group.bench_function("whole link", |bencher| {
        bencher.iter(|| link(&X86_64, &options, &inputs, &Sink::memory()).unwrap());
    });
}

fn compression(criterion: &mut Criterion) {
    // Entries that resemble each other, as the code objects of one source file do.
    let entries = (0..4).map(|target| {
        NewEntry::new(format!("hipv4-amdgcn-amd-amdhsa--gfx103{target}"), generate::library(target, 20, 400).concat())
    });
    let bundle = write_bundle(entries.collect(), PAGE_ALIGNMENT);
    let mut group = criterion.benchmark_group("bundles");
    group.throughput(Throughput::Bytes(total_size(&bundle)));
    group.bench_function("compress", |bencher| bencher.iter(|| compress(&bundle, &Compression::default()).unwrap()));
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    engine(&mut criterion);
    compression(&mut criterion);
    criterion.final_summary();
}

//! Records the `tracing` spans and events of all threads. `--time-trace` writes the spans in Chrome's trace format.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Metadata, Subscriber};

static THREAD_COUNT: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static THREAD: u32 = THREAD_COUNT.fetch_add(1, Ordering::Relaxed);
    /// The spans that this thread is in, and since when.
    static ENTERED: RefCell<Vec<(Id, Duration)>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct TimeTrace {
    origin: Instant,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    /// A span's id is its index plus one.
    spans: Vec<Span>,
    events: Vec<Event>,
    facts: Vec<Fact>,
}

/// A `tracing` event: some figures that the link has noted.
#[derive(Clone)]
pub(super) struct Fact {
    pub name: &'static str,
    fields: Map<String, Value>,
}

impl Fact {
    pub fn text(&self, field: &str) -> &str {
        self.fields.get(field).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn number(&self, field: &str) -> u64 {
        self.fields.get(field).and_then(Value::as_u64).unwrap_or_default()
    }
}

/// An [`Event`], with what its span says.
pub(super) struct Stay {
    pub name: &'static str,
    /// The target that the work is for.
    pub gpu: Option<String>,
    pub time: Range<Duration>,
    thread: u32,
}

impl Stay {
    pub fn contains(&self, other: &Self) -> bool {
        self.thread == other.thread && self.time.contains(&other.time.start)
    }
}

struct Span {
    name: &'static str,
    fields: Map<String, Value>,
}

/// One entry of Chrome's format, whose names these are.
#[derive(Serialize)]
struct TraceEvent<'t> {
    args: &'t Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<u64>,
    name: &'t str,
    ph: &'t str,
    pid: u32,
    tid: u32,
    ts: u64,
}

/// One stay of a thread in a span.
struct Event {
    span: usize,
    thread: u32,
    start: Duration,
    length: Duration,
}

impl TimeTrace {
    /// Until this is called, a span costs one load of an atomic.
    pub fn install() -> Arc<Self> {
        let trace = Arc::new(Self { origin: Instant::now(), log: Mutex::default() });
        // This fails only if a subscriber is installed already, and nothing else installs one.
        let _ = tracing::subscriber::set_global_default(Arc::clone(&trace));
        trace
    }

    /// Events that took less than `granularity` microseconds are left out.
    pub fn to_json(&self, granularity: u64) -> String {
        let log = self.log();
        let events = log.events.iter().filter(|event| event.length >= Duration::from_micros(granularity));
        let events = events.map(|&Event { span, thread, start, length }| {
            let Span { name, fields } = &log.spans[span];
            let end = (start + length).as_micros() as u64;
            let start = start.as_micros() as u64;
            TraceEvent { args: fields, dur: Some(end - start), name, ph: "X", pid: 1, tid: thread, ts: start }
        });
        let args = &Map::from_iter([("name".to_owned(), "offld".into())]);
        let title = TraceEvent { args, dur: None, name: "process_name", ph: "M", pid: 1, tid: 0, ts: 0 };
        let trace = BTreeMap::from([("traceEvents", events.chain([title]).collect::<Vec<_>>())]);
        serde_json::to_string(&trace).expect("all keys are strings") + "\n"
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.origin.elapsed()
    }

    pub(super) fn stays(&self) -> Vec<Stay> {
        let log = self.log();
        let mut stays = Vec::new();
        for &Event { span, thread, start, length } in &log.events {
            let Span { name, fields } = &log.spans[span];
            let gpu = fields.get("gpu").and_then(Value::as_str).map(str::to_owned);
            stays.push(Stay { name, gpu, time: start..start + length, thread });
        }
        stays
    }

    pub(super) fn facts(&self) -> Vec<Fact> {
        self.log().facts.clone()
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn index(id: &Id) -> usize {
    id.into_u64() as usize - 1
}

struct Recorder<'f>(&'f mut Map<String, Value>);

impl Visit for Recorder<'_> {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }
}

impl Subscriber for TimeTrace {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let mut fields = Map::new();
        attributes.record(&mut Recorder(&mut fields));
        let mut log = self.log();
        log.spans.push(Span { name: attributes.metadata().name(), fields });
        Id::from_u64(log.spans.len() as u64)
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        values.record(&mut Recorder(&mut self.log().spans[index(id)].fields));
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, event: &tracing::Event<'_>) {
        let mut fields = Map::new();
        event.record(&mut Recorder(&mut fields));
        self.log().facts.push(Fact { name: event.metadata().name(), fields });
    }

    fn enter(&self, id: &Id) {
        // Threads are numbered in the order in which they first enter a span, so the main one is 0.
        THREAD.with(|_| ());
        ENTERED.with_borrow_mut(|entered| entered.push((id.clone(), self.origin.elapsed())));
    }

    fn exit(&self, id: &Id) {
        let end = self.origin.elapsed();
        let start = ENTERED.with_borrow_mut(|entered| {
            let position = entered.iter().rposition(|(span, _)| span == id)?;
            let (_, start) = entered.remove(position);
            Some(start)
        });
        if let Some(start) = start {
            let thread = THREAD.with(|thread| *thread);
            self.log().events.push(Event { span: index(id), thread, start, length: end - start });
        }
    }
}

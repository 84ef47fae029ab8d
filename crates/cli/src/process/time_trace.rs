//! `--time-trace`: records the `tracing` spans of all threads in Chrome's trace format.

use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use tracing::field::Field;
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
}

struct Span {
    name: &'static str,
    fields: Map<String, Value>,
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
            json!({"ph": "X", "pid": 1, "tid": thread, "ts": start, "dur": end - start, "name": name, "args": fields})
        });
        let title = json!({"ph": "M", "pid": 1, "tid": 0, "ts": 0, "name": "process_name", "args": {"name": "offld"}});
        json!({"traceEvents": events.chain([title]).collect::<Vec<_>>()}).to_string() + "\n"
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn index(id: &Id) -> usize {
    id.into_u64() as usize - 1
}

fn recorder(fields: &mut Map<String, Value>) -> impl FnMut(&Field, &dyn fmt::Debug) {
    |field, value| _ = fields.insert(field.name().into(), format!("{value:?}").into())
}

impl Subscriber for TimeTrace {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_span()
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let mut fields = Map::new();
        attributes.record(&mut recorder(&mut fields));
        let mut log = self.log();
        log.spans.push(Span { name: attributes.metadata().name(), fields });
        Id::from_u64(log.spans.len() as u64)
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        values.record(&mut recorder(&mut self.log().spans[index(id)].fields));
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &tracing::Event<'_>) {}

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

//! Runs commands on a server of the Remote Execution API, with one process of BuildBox's `trexe` for each.
//!
//! The server queues, places and caches them. A job may rightly take hours, so silence about it means nothing. While
//! jobs are out, a question that needs no worker shows whether the server is still there.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};
use std::time::{Duration, Instant};

use crossbeam::channel::{self, RecvTimeoutError};
use serde::Deserialize;

use super::command::{Batch, RemoteCommand};
use super::folder::{Ending, JobFolder};
use super::packing::{Packed, Parcel};
use super::queue::{self, QueueWatch};
use super::worker::JOB_FAILED;
use crate::link::codegen::{Generated, OnSuccess};
use crate::options::{LinkCommand, RemoteServer};
use crate::process::generators::schedule::Limits;
use crate::process::messages;
use crate::process::progress::Task;
use crate::support::observer::Progress;

const DEFAULT_CLIENT: &str = "trexe";
const DEFAULT_TIMEOUT: u64 = 20;
const DEFAULT_QUEUE_TIMEOUT: u64 = 10 * 60;
const DEFAULT_JOB_TIMEOUT: u64 = 12 * 60 * 60;
/// The commands that are out at once, unless `--offload-jobs` says otherwise.
const DEFAULT_CLIENTS: usize = 64;
const TRIES: usize = 3;
/// The time between two questions to the server, after an answer and after a failure.
const HEARTBEAT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_secs(1);

/// gRPC's status codes.
const INVALID_ARGUMENT: i32 = 3;
const DEADLINE_EXCEEDED: i32 = 4;
const PERMISSION_DENIED: i32 = 7;
const UNAVAILABLE: i32 = 14;
const UNAUTHENTICATED: i32 = 16;

pub(super) struct Server<'a> {
    options: &'a RemoteServer,
    url: &'a str,
    link: &'a LinkCommand,
    folder: &'a JobFolder<'a>,
    /// Why the server is taken for gone.
    loss: OnceLock<String>,
    queue: QueueWatch,
    /// The line that says that no worker takes a job.
    queue_note: Once,
}

/// The client's account of a request. It writes none if it did not get as far as the server.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Account {
    error: Option<Status>,
    action_result_metadata: Option<Outcome>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: i32,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome {
    exit_code: i32,
    cached_result: bool,
}

/// What came of one try at a job.
enum Attempt {
    Done(Generated),
    /// The worker or the network may be at fault.
    Failed(String),
}

impl<'a> Server<'a> {
    /// Fails unless the server answers.
    pub fn reach(options: &'a RemoteServer, link: &'a LinkCommand, folder: &'a JobFolder<'a>) -> io::Result<Self> {
        let url = options.url.as_deref().unwrap_or_default();
        let server = Self {
            options,
            url,
            link,
            folder,
            loss: OnceLock::new(),
            queue: QueueWatch::new(),
            queue_note: Once::new(),
        };
        server.ask("first", Instant::now(), &|| false)?;
        Ok(server)
    }

    pub fn run_all(&self, packed: &Packed<'_>, on_success: &OnSuccess<'_>) -> io::Result<Vec<io::Result<Generated>>> {
        let Packed { batch, parcels } = packed;
        let mut senders = vec![0; batch.commands.len()];
        let mut sizes = vec![0; batch.commands.len()];
        for (index, parcel) in parcels.iter().enumerate() {
            senders[parcel.command] = index;
            sizes[parcel.command] = parcel.job.modules.iter().map(|module| module.bytes.len() as u64).sum();
        }
        let limits =
            Limits { jobs: self.link.offload.jobs.unwrap_or(DEFAULT_CLIENTS), memory: u64::MAX, jobserver: None };
        let progress = Task::new(format!("generating code on {}", self.url), sizes.len() as u64);
        let run = |place: usize| {
            let generated = self.run_one(batch, &parcels[senders[place]])?;
            on_success(senders[place], &generated);
            progress.advance(1);
            io::Result::Ok(generated)
        };
        let mut answers: Vec<_> = self.while_watching(|| limits.run_all(&sizes, run))?.into_iter().map(Some).collect();
        if let Some(loss) = self.loss.get() {
            return Err(io::Error::other(loss.clone()));
        }
        let mut results = Vec::new();
        for (index, parcel) in parcels.iter().enumerate() {
            if senders[parcel.command] == index {
                results.extend(answers[parcel.command].take());
            } else if let Some(Err(error)) = &answers[parcel.command] {
                results.push(Err(io::Error::other(error.to_string())));
            } else {
                // An equal job comes later, and was sent for both.
                results.push(parcel.collect(self.folder).inspect(|generated| on_success(index, generated)));
            }
        }
        Ok(results)
    }

    /// Does `work`, and meanwhile keeps asking whether the server is there.
    fn while_watching<T>(&self, work: impl FnOnce() -> T) -> io::Result<T> {
        let (working, finished) = channel::bounded::<()>(0);
        let is_finished = AtomicBool::new(false);
        std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, || {
                while finished.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                    if let Err(error) = self.await_answer("heartbeat", || is_finished.load(Ordering::Relaxed))
                        && !is_finished.load(Ordering::Relaxed)
                    {
                        let _ = self.loss.set(error.to_string());
                    }
                }
            })?;
            let result = work();
            is_finished.store(true, Ordering::Relaxed);
            drop(working);
            Ok(result)
        })
    }

    /// Asks until the time is up. A link of hours should outlast a restart of the server.
    fn await_answer(&self, name: &str, is_unwanted: impl Fn() -> bool) -> io::Result<()> {
        let start = Instant::now();
        loop {
            let Err(error) = self.ask(name, start, &is_unwanted) else { return Ok(()) };
            if is_unwanted() || self.folder.is_cancelled() || start.elapsed().as_secs() >= self.timeout() {
                return Err(error);
            }
            std::thread::sleep(PAUSE);
        }
    }

    fn timeout(&self) -> u64 {
        self.options.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Asks about an operation that does not exist. Any answer shows that the server is there. The timeout counts from
    /// `start`.
    fn ask(&self, name: &str, start: Instant, is_unwanted: &dyn Fn() -> bool) -> io::Result<()> {
        let seconds = self.timeout();
        let question = ["--operation=offld-heartbeat", "--retry-limit=2", "--retry-delay=300"].map(OsString::from);
        let (Ending { status, printed }, account) =
            self.run_client(&question, name, |_| is_unwanted() || start.elapsed().as_secs() >= seconds)?;
        let is_lost = |status: &Status| [DEADLINE_EXCEEDED, UNAVAILABLE].contains(&status.code);
        if account.is_some_and(|account| !account.error.as_ref().is_some_and(is_lost)) {
            return Ok(());
        }
        let cause = match status {
            Some(_) => format!("cannot reach the server {}\n{}", self.url, printed.lines().last().unwrap_or_default()),
            None => {
                format!("the server {} has not answered for {seconds} seconds (--offload-remote-timeout)", self.url)
            }
        };
        Err(io::Error::other(cause + "\ncheck the server, or link without --offload-remote"))
    }

    fn run_one(&self, batch: &Batch, parcel: &Parcel<'_>) -> io::Result<Generated> {
        let _span = tracing::info_span!("run a code generator", gpu = parcel.job.label).entered();
        let start = Instant::now();
        let mut tries = 0;
        loop {
            tries += 1;
            let cause = match self.attempt(batch, parcel, tries > 1, start)? {
                Attempt::Done(generated) => return Ok(generated),
                Attempt::Failed(cause) => parcel.with_real_names(&cause),
            };
            // Nothing is gained by more tries if the server itself is gone.
            if let Err(error) = self.await_answer(&parcel.command.to_string(), || self.loss.get().is_some()) {
                let _ = self.loss.set(error.to_string());
                return Err(error);
            }
            if tries == TRIES {
                return Err(io::Error::other(format!("it failed {TRIES} times on {}: {cause}", self.url)));
            }
            let summary = cause.lines().next().unwrap_or_default();
            messages::log(format_args!("sending the job for {} to {} again: {summary}", parcel.job.label, self.url));
        }
    }

    /// An error is for what another try cannot mend.
    fn attempt(&self, batch: &Batch, parcel: &Parcel<'_>, is_repeated: bool, start: Instant) -> io::Result<Attempt> {
        let command = &batch.commands[parcel.command];
        let _ = fs::remove_file(self.folder.path().join(&command.outputs[0]));
        let seconds = self.options.job_timeout.unwrap_or(DEFAULT_JOB_TIMEOUT);
        let is_unwanted = |printed: &[u8]| {
            self.watch_queue(printed);
            self.loss.get().is_some() || start.elapsed().as_secs() >= seconds
        };
        let request = self.request(batch, command, is_repeated);
        let (Ending { status, printed }, account) =
            self.run_client(&request, &parcel.command.to_string(), is_unwanted)?;
        let printed = queue::without_progress(&printed);
        let Some(status) = status else {
            return Err(io::Error::other(format!(
                "{} has given no result in {seconds} seconds (--offload-remote-job-timeout)\n\
                 check that it has workers with the properties of the job",
                self.url
            )));
        };
        match account.unwrap_or_default() {
            Account { error: Some(Status { code, message }), .. } => {
                if [INVALID_ARGUMENT, PERMISSION_DENIED, UNAUTHENTICATED].contains(&code) {
                    return Err(io::Error::other(format!("{} refused the job: {message}", self.url)));
                }
                Ok(Attempt::Failed(message))
            }
            Account { action_result_metadata: Some(Outcome { exit_code, cached_result }), .. } => {
                if exit_code == i32::from(JOB_FAILED) && !cached_result {
                    return Err(io::Error::other(format!("on {}, {}", self.url, parcel.with_real_names(&printed))));
                }
                if exit_code != 0 {
                    return Ok(Attempt::Failed(format!("its command exited with status {exit_code}\n{printed}")));
                }
                Ok(self.receive(parcel, cached_result))
            }
            _ => Ok(Attempt::Failed(format!("the client ended with {status}\n{printed}"))),
        }
    }

    /// Gives the server up if no worker has had a job of this link for too long. `printed` is from one job's client.
    fn watch_queue(&self, printed: &[u8]) {
        let idle = self.queue.idle_time(printed).as_secs();
        let limit = self.options.queue_timeout.unwrap_or(DEFAULT_QUEUE_TIMEOUT);
        if idle >= limit {
            let _ = self.loss.set(format!(
                "no worker of {} has taken a job for {limit} seconds (--offload-remote-queue-timeout)\n\
                 check that it has workers with the properties of the job; if they are only busy, allow more time",
                self.url
            ));
        } else if idle >= self.timeout() {
            self.queue_note.call_once(|| {
                messages::log(format_args!("waiting up to {limit} seconds for a worker of {} to take a job", self.url));
            });
        }
    }

    fn receive(&self, parcel: &Parcel<'_>, was_cached: bool) -> Attempt {
        let generated = match parcel.collect(self.folder) {
            Ok(generated) => generated,
            Err(error) => return Attempt::Failed(error.to_string()),
        };
        if self.link.verbose && was_cached {
            messages::log(format_args!("{} had the code for {} in its cache", self.url, parcel.job.label));
        } else if self.link.verbose {
            messages::log(format_args!("generating code for {} on {}: done", parcel.job.label, self.url));
        }
        Attempt::Done(generated)
    }

    /// The arguments with which the client runs a command.
    fn request(&self, batch: &Batch, command: &RemoteCommand, is_repeated: bool) -> Vec<OsString> {
        let folder = self.folder.path();
        let mut words = vec![joined("--d=", folder, ""), format!("--output-path={}", command.outputs[0]).into()];
        words.extend(queue::LOG_OPTIONS.map(OsString::from));
        if is_repeated {
            // What went wrong may be in the server's cache by now.
            words.push("--skip-cache-lookup".into());
        }
        for property in &self.options.properties {
            words.push(format!("--platform-properties={property}").into());
        }
        for name in batch.inputs.iter().chain(&command.inputs) {
            words.push(joined("--input-path=", &folder.join(name), &format!(":{name}")));
        }
        words.push("--".into());
        words.extend(batch.arguments.iter().chain(&command.arguments).map(OsString::from));
        words
    }

    /// `name` tells its account from those of the clients that run beside it.
    fn run_client(
        &self,
        request: &[OsString],
        name: &str,
        is_unwanted: impl Fn(&[u8]) -> bool,
    ) -> io::Result<(Ending, Option<Account>)> {
        let path = self.folder.path().join(format!("{name}.json"));
        let _ = fs::remove_file(&path);
        let mut client = Command::new(self.options.client.as_deref().unwrap_or(DEFAULT_CLIENT.as_ref()));
        client.arg(format!("--remote={}", self.url)).arg(joined("--result-metadata-file=", &path, ""));
        client.args(&self.options.client_arguments).args(request);
        let ending = self.folder.run(&mut client, is_unwanted).map_err(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                return error;
            }
            io::Error::other(format!(
                "{error}\n--offload-remote needs BuildBox's trexe: on PATH, or as --offload-remote-client"
            ))
        })?;
        let account = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok((ending, account))
    }
}

fn joined(start: &str, path: &Path, end: &str) -> OsString {
    OsString::from_iter([start.as_ref(), path.as_os_str(), end.as_ref()])
}

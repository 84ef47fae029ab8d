//! The observer that shows a link's progress and notes on standard error, and its listings on standard output.

use offld_linker::Result;

use super::messages;
use super::progress::Task;
use crate::support::observer::{Observer, Progress};

pub(crate) struct Terminal;

impl Observer for Terminal {
    fn start(&self, label: &str, total: u64) -> Box<dyn Progress> {
        Box::new(Task::new(label, total))
    }

    fn note(&self, message: &str) {
        messages::log(message);
    }

    fn relay(&self, text: &str) {
        messages::relay(text);
    }

    fn print(&self, text: &[u8]) -> Result<()> {
        messages::print(text)
    }
}

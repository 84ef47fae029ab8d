//! Shows long work on a terminal, one line per task. Short work, and any other standard error, shows nothing.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::observer::Progress;

/// How long work must have run before it is shown.
const DELAY: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(200);
const BAR_WIDTH: usize = 24;

/// There is a board only if standard error is a terminal that can move its cursor. One thread redraws it.
static BOARD: LazyLock<Option<Mutex<Board>>> = LazyLock::new(|| {
    let is_shown = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    if !is_shown {
        return None;
    }
    thread::Builder::new().spawn(keep_drawing).ok()?;
    Some(Mutex::default())
});

/// One line of progress. It goes from the screen when dropped, so drop it before printing anything.
pub(crate) struct Task {
    id: u64,
}

impl Task {
    /// Starts a task of `total` units. With a total of 0 it shows its time and no bar.
    pub fn new(label: impl Into<String>, total: u64) -> Self {
        let Some(mut board) = board() else { return Self { id: 0 } };
        board.last_id += 1;
        let id = board.last_id;
        board.lines.insert(id, Line { label: label.into(), done: 0, total, start: Instant::now() });
        Self { id }
    }
}

impl Progress for Task {
    fn advance(&self, units: u64) {
        if let Some(mut board) = board() {
            board.lines.entry(self.id).and_modify(|line| line.done += units);
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if let Some(mut board) = board() {
            board.lines.remove(&self.id);
            board.draw();
        }
    }
}

#[derive(Default)]
struct Board {
    lines: BTreeMap<u64, Line>,
    last_id: u64,
    /// How many lines are on the screen, above the cursor.
    drawn: usize,
}

struct Line {
    label: String,
    done: u64,
    total: u64,
    start: Instant,
}

fn board() -> Option<MutexGuard<'static, Board>> {
    BOARD.as_ref().map(|board| board.lock().unwrap_or_else(PoisonError::into_inner))
}

fn keep_drawing() {
    loop {
        thread::sleep(TICK);
        if let Some(mut board) = board() {
            board.draw();
        }
    }
}

impl Board {
    fn draw(&mut self) {
        if self.drawn == 0 && self.lines.values().all(|line| line.start.elapsed() < DELAY) {
            return;
        }
        // A line that wrapped or scrolled away could not be erased.
        let window = rustix::termios::tcgetwinsize(io::stderr()).ok().filter(|size| size.ws_col > 1 && size.ws_row > 1);
        let (columns, rows) = window.map_or((80, 24), |size| (usize::from(size.ws_col), usize::from(size.ws_row)));
        let mut text = if self.drawn == 0 { String::new() } else { format!("\r\x1b[{}A\x1b[J", self.drawn) };
        self.drawn = self.lines.len().min(rows - 1);
        for line in self.lines.values().take(self.drawn) {
            text.extend(line.render(line.start.elapsed()).chars().take(columns - 1));
            text.push('\n');
        }
        // Progress that cannot be shown is no reason to fail.
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

impl Line {
    fn render(&self, elapsed: Duration) -> String {
        let share = |scale: usize| (self.done.min(self.total) as f64 / self.total as f64 * scale as f64) as usize;
        let bar = match self.total {
            0 => String::new(),
            _ => format!(" [{:BAR_WIDTH$}] {:3}%", "#".repeat(share(BAR_WIDTH)), share(100)),
        };
        format!("offld: {}{bar} {} s", self.label, elapsed.as_secs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_a_bar_only_if_its_total_is_known() {
        let line = |done, total| Line { label: "gfx90a".into(), done, total, start: Instant::now() };
        assert_eq!(line(0, 0).render(Duration::from_secs(7)), "offld: gfx90a 7 s");
        assert_eq!(line(1, 4).render(Duration::from_secs(3)), "offld: gfx90a [######                  ]  25% 3 s");
    }
}

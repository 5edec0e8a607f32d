//! Noticing that a file has changed.

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::time::Duration;

/// An editor saves in several steps; the file is read once they have stopped for this long.
const QUIET: Duration = Duration::from_millis(60);

pub struct FileWatch {
    changed: Arc<AtomicBool>,
    _watcher: RecommendedWatcher,
}

impl FileWatch {
    /// Watches the file's folder, since many editors save by renaming a new file over the old one.
    pub fn new(path: &Path, context: &egui::Context) -> notify::Result<Self> {
        let path = path.canonicalize()?;
        let name = path.file_name().map(ToOwned::to_owned);
        let (sender, events) = channel();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let Ok(event) = event else { return };
            if !event.kind.is_access() && event.paths.iter().any(|path| path.file_name() == name.as_deref()) {
                let _ = sender.send(());
            }
        })?;
        watcher.watch(path.parent().unwrap_or(&path), RecursiveMode::NonRecursive)?;
        let changed = Arc::new(AtomicBool::new(false));
        let (flag, context) = (changed.clone(), context.clone());
        std::thread::Builder::new().spawn(move || {
            while events.recv().is_ok() {
                while events.recv_timeout(QUIET).is_ok() {}
                flag.store(true, Ordering::Relaxed);
                context.request_repaint();
            }
        })?;
        Ok(Self { changed, _watcher: watcher })
    }

    /// Whether the file has changed since this was last asked.
    pub fn take_change(&self) -> bool {
        self.changed.swap(false, Ordering::Relaxed)
    }
}

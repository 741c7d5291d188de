//! File events. They say where to look first, and never that nothing else has changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use checkride_model::RelPath;
use notify::event::ModifyKind;
use notify::{
    Config, ErrorKind, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
};

/// A save is over once it has been quiet for this long. Reading the file waits a little more.
const QUIET: Duration = Duration::from_millis(5);
const LONGEST_BURST: Duration = Duration::from_millis(200);
/// Past this many paths, a scan of the whole tree is the cheaper look.
const MANY_PATHS: usize = 500;

type Message = notify::Result<notify::Event>;

pub(super) struct Hints {
    root: PathBuf,
    /// `None` once the system has refused a watch.
    watcher: Option<RecommendedWatcher>,
    /// Why it did, until that has been told.
    refusal: Option<String>,
    watched: BTreeSet<PathBuf>,
    messages: Receiver<Message>,
    /// Without a watcher, this keeps a wait from ending at once.
    _open: Sender<Message>,
}

#[derive(Default)]
pub(super) struct Batch {
    pub paths: BTreeSet<RelPath>,
    /// Whether anything at all may have changed: events were lost, or HEAD has moved.
    pub is_vague: bool,
}

impl Hints {
    pub fn new(root: &Path) -> Self {
        let (sender, messages) = mpsc::channel();
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(sender.clone(), config);
        let refusal = watcher.as_ref().err().map(polling_warning);
        let (root, watched) = (root.to_owned(), BTreeSet::new());
        Self { root, watcher: watcher.ok(), refusal, watched, messages, _open: sender }
    }

    pub fn is_polling(&self) -> bool {
        self.watcher.is_none()
    }

    pub fn take_refusal(&mut self) -> Option<String> {
        self.refusal.take()
    }

    /// Watches these directories one by one, so that no build directory uses up the system's
    /// watches. Returns whether any is new: what was written in it before now gave no event.
    pub fn follow(&mut self, dirs: &[RelPath]) -> bool {
        let Some(watcher) = &mut self.watcher else { return false };
        let dirs = dirs.iter().map(|dir| dir.under(&self.root)).chain([self.root.join(".git")]);
        let wanted: BTreeSet<_> = dirs.collect();
        for gone in self.watched.extract_if(.., |dir| !wanted.contains(dir)) {
            // It fails where the directory took its watch with it.
            let _ = watcher.unwatch(&gone);
        }
        let mut has_added = false;
        for dir in Vec::from_iter(wanted.difference(&self.watched).cloned()) {
            match watcher.watch(&dir, RecursiveMode::NonRecursive) {
                Ok(()) => has_added |= self.watched.insert(dir),
                Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => {
                    (self.watcher, self.refusal) = (None, Some(polling_warning(&error)));
                    return false;
                }
                // It has gone or is closed to us, which the next scan will see.
                Err(_) => {}
            }
        }
        has_added
    }

    /// The next burst of events, if one begins within `limit`.
    pub fn next(&mut self, limit: Duration) -> Batch {
        let mut batch = Batch::default();
        let Ok(first) = self.messages.recv_timeout(limit) else { return batch };
        let began = Instant::now();
        self.add(first, &mut batch);
        while began.elapsed() < LONGEST_BURST
            && let Ok(message) = self.messages.recv_timeout(QUIET)
        {
            self.add(message, &mut batch);
        }
        batch.is_vague |= batch.paths.len() > MANY_PATHS;
        batch
    }

    fn add(&mut self, message: Message, batch: &mut Batch) {
        let Some(event) = message.ok().filter(|event| !event.need_rescan()) else {
            self.watched.clear();
            batch.is_vague = true;
            return;
        };
        let may_have_left =
            matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        for path in &event.paths {
            // A directory that takes its name needs a watch of its own.
            if may_have_left && self.watched.contains(path) {
                self.watched.retain(|dir| !dir.starts_with(path));
            }
            match RelPath::within(&self.root, path) {
                Some(path) if path.components().next() == Some(b".git") => {
                    batch.is_vague |= path.name() == b"HEAD";
                }
                path => batch.paths.extend(path),
            }
        }
    }
}

fn polling_warning(error: &notify::Error) -> String {
    let fix = "raise fs.inotify.max_user_watches and max_user_instances, or add to cache.exclude";
    let cause = match &error.kind {
        ErrorKind::MaxFilesWatch => "the system's limit on file watches is reached".to_owned(),
        _ => format!("the system gives no file events ({error})"),
    };
    format!("{cause}, so watch polls instead. For quicker rounds, {fix}")
}

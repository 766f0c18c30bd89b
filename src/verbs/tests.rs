//! What only a front end with several calls in one process can see. The command line's tests cover the rest.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use super::land::{LandAndCleanRequest, land};
use super::worktree;
use crate::call::Call;
use crate::files::{self, Access};
use crate::land::{LandOptions, LandRequest, Selection};
use crate::process::{Cancel, Program};
use crate::reporter::{Level, Listener, Reporter};
use crate::store::Store;
use crate::unit_tests::in_clean_process;

/// Keeps the notices, and cancels its call when that begins to wait.
#[derive(Default)]
struct Impatient {
    notices: Mutex<Vec<String>>,
    cancel: Cancel,
}

impl Listener for Impatient {
    fn notice(&self, _: Level, text: &str) {
        self.notices.lock().unwrap().push(text.to_owned());
        if text.starts_with("waiting") {
            self.cancel.request();
        }
    }

    fn shows_progress(&self) -> bool {
        false
    }
}

fn new_call(repository: &Path) -> (Call, Arc<Impatient>) {
    let listener = Arc::new(Impatient::default());
    let (reporter, cancel) = (Reporter::new(listener.clone()), listener.cancel.clone());
    let (directory, program) = (repository.to_owned(), Program::This);
    (Call { directory, inherits_repository: false, reporter, cancel, program }, listener)
}

#[test]
fn each_call_gets_its_own_warnings() {
    in_clean_process(|repository| {
        let record = repository.join(".git/boop/worktrees/w/record.json");
        files::replace(&record, b"{", Access::Usual).unwrap();
        for _ in 0..2 {
            let (call, listener) = new_call(repository);
            worktree::list(&call).unwrap();
            assert!(matches!(&listener.notices.lock().unwrap()[..], [warning] if warning.contains("is damaged")));
        }
    });
}

#[test]
fn cancelling_ends_a_wait_for_the_queue_and_no_other_call() {
    in_clean_process(|repository| {
        let ((waiting, _), (other, _)) = (new_call(repository), new_call(repository));
        let request = LandAndCleanRequest {
            wait: false,
            can_leave: false,
            land: LandRequest::new(Selection::Named(vec!["other".to_owned()]), LandOptions::default()),
            cleanup: None,
        };
        let queue = Store::of(&other.repo().unwrap()).turn_lock(&"main".parse().unwrap()).acquire().unwrap();
        let cancelled =
            thread::scope(|scope| scope.spawn(|| land(&waiting, &request).unwrap().results.failure).join().unwrap());
        assert_eq!(cancelled.unwrap().to_string(), "interrupted");
        drop(queue);
        assert!(!other.cancel.is_cancelled());
        assert!(worktree::list(&other).is_ok());
    });
}

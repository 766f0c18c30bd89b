//! Answers that depend only on commits, kept from one look to the next.

use std::collections::HashMap;
use std::hash::Hash;

use indexmap::IndexSet;

use crate::error::{Context, Result};

/// The answers to the last questions.
pub(super) struct Memo<K, V>(HashMap<K, V>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(HashMap::new())
    }
}

impl<K: Hash + Eq + Copy, V: Clone> Memo<K, V> {
    /// `find` answers those of `questions` that are new, in their order. All other answers are forgotten.
    pub(super) fn answer(&mut self, questions: &[K], find: impl FnOnce(&[K]) -> Result<Vec<V>>) -> Result<Vec<V>> {
        let asked = IndexSet::<K>::from_iter(questions.iter().copied());
        self.0.retain(|question, _| asked.contains(question));
        let new: Vec<_> = asked.into_iter().filter(|question| !self.0.contains_key(question)).collect();
        if !new.is_empty() {
            self.0.extend(new.iter().copied().zip(find(&new)?));
        }
        questions.iter().map(|question| self.0.get(question).cloned().context("git left a question open")).collect()
    }
}

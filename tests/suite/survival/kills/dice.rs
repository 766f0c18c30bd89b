//! The seeded choices of one trial.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::setting;

pub(super) struct Dice(DefaultHasher);

impl Dice {
    pub(super) fn new(scenario: &str, trial: usize) -> Dice {
        let mut hasher = DefaultHasher::new();
        (setting("BOOP_TEST_SEED", 0), scenario, trial).hash(&mut hasher);
        Dice(hasher)
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.roll() as usize % choices.len()]
    }

    /// From 0 to 1.
    pub(super) fn fraction(&mut self) -> f64 {
        f64::from(self.roll()) / f64::from(u32::MAX)
    }

    fn roll(&mut self) -> u32 {
        self.0.write_u8(0);
        self.0.finish() as u32
    }
}

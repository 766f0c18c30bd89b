//! Which checkpoints go when there are too many.

use super::stored::Checkpoint;
use crate::store::CheckpointId;

const MOST: usize = 50;
/// The one that `rewind` saves may be larger, and counts as no more, or it would push out all others.
pub(super) const MAX_PACK_BYTES: u64 = 128 << 20;
const MOST_BYTES: u64 = 256 << 20;

/// Those of `all`, oldest first, that are to go. The newest stays, and the past gets thinner the older it is.
pub(super) fn surplus(mut all: Vec<Checkpoint>) -> Vec<CheckpointId> {
    let mut dropped = Vec::new();
    while all.len() > MOST
        || (all.len() > 1 && all.iter().map(|it| it.bytes.min(MAX_PACK_BYTES)).sum::<u64>() > MOST_BYTES)
    {
        let newest = all[all.len() - 1].id.0;
        let worth = |at: &usize| {
            let (this, next) = (&all[*at], &all[at + 1]);
            // The last state before work disappeared is the one that people come for.
            let is_before_loss = next.files < this.files || next.commits < this.commits;
            let gap = next.id.0 - at.checked_sub(1).map_or(0, |before| all[before].id.0);
            let spread = u64::from(gap) * 1_000_000 / u64::from(newest - this.id.0);
            (is_before_loss, if is_before_loss { this.files.saturating_sub(next.files) as u64 } else { spread })
        };
        let least = (0..all.len() - 1).min_by_key(worth).unwrap_or(0);
        dropped.push(all.remove(least).id);
    }
    dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checkpoint(id: u32, files: usize, bytes: u64) -> Checkpoint {
        let commit = "1".repeat(40);
        let fields = serde_json::json!({
            "id": id, "time": "2026-01-01T00:00:00Z", "head": commit, "staged": commit, "snapshot": commit,
            "commits": 0, "files": files, "uncommitted": files, "left_out": 0, "bytes": bytes,
        });
        serde_json::from_value(fields).unwrap()
    }

    fn kept_of(made: impl Iterator<Item = Checkpoint>) -> Vec<u32> {
        let mut kept = Vec::new();
        for checkpoint in made {
            kept.push(checkpoint);
            let dropped = surplus(kept.clone());
            kept.retain(|checkpoint| !dropped.contains(&checkpoint.id));
        }
        kept.iter().map(|checkpoint| checkpoint.id.0).collect()
    }

    #[test]
    fn a_night_of_checkpoints_keeps_the_latest_and_the_one_before_a_reset() {
        let kept = kept_of((1..=600).map(|id| checkpoint(id, if id <= 37 { id } else { id - 38 } as usize, 1)));
        assert_eq!(kept.len(), MOST);
        assert!(kept.contains(&37) && kept.ends_with(&[597, 598, 599, 600]), "{kept:?}");
        assert!(kept.windows(2).all(|pair| pair[1] - pair[0] < 150), "{kept:?}");
    }

    #[test]
    fn large_ones_are_fewer() {
        let kept = kept_of((1..=9).map(|id| checkpoint(id, 1, 100 << 20)));
        assert!(kept.len() == 2 && kept[1] == 9, "{kept:?}");
    }
}

//! Finding, in few runs of the check, the landing that makes a batch fail.

use crate::error::Result;

/// Tries the last of `length` positions, and if that fails halves its way to one whose predecessor passed.
pub(crate) fn bisect<F>(
    length: usize,
    mut failure_at: impl FnMut(usize) -> Result<Option<F>>,
) -> Result<Option<(usize, F)>> {
    let Some(mut high) = length.checked_sub(1) else { return Ok(None) };
    let Some(mut failure) = failure_at(high)? else { return Ok(None) };
    let mut low = 0;
    while low < high {
        let middle = (low + high) / 2;
        match failure_at(middle)? {
            Some(earlier) => (high, failure) = (middle, earlier),
            None => low = middle + 1,
        }
    }
    Ok(Some((high, failure)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn only_a_prefix_that_was_seen_to_pass_is_accepted(passes in prop::collection::vec(any::<bool>(), 1..=16)) {
            let mut tried = Vec::new();
            let found = super::bisect(passes.len(), |position| {
                tried.push(position);
                Ok((!passes[position]).then_some(position))
            });
            let found = found.unwrap();
            let accepted = found.map_or(passes.len(), |(position, _)| position);
            prop_assert!(found.is_none_or(|(position, failure)| position == failure && !passes[position]));
            prop_assert!(accepted == 0 || (tried.contains(&(accepted - 1)) && passes[accepted - 1]));
            prop_assert!(tried.len() <= 5);
        }
    }
}

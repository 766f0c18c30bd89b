#!/bin/sh
# A pre-push hook: what is pushed to a target must pass the check, and what has landed is cleared away.
# Copy it to .git/hooks/pre-push. `git boop install --pre-push` writes the first half for you.
git boop land --pre-push --quiet || exit
git boop cleanup --quiet

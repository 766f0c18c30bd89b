#!/bin/sh
# A tour of git boop in a scratch repository. It needs only Rust and git: shell scripts stand in for agents.
# With BOOP_BIN set to a directory that holds git-boop, nothing is built.
set -eu

if [ -z "${BOOP_BIN:-}" ]; then
	cd "$(dirname "$0")/.."
	cargo build --locked --bins
	BOOP_BIN=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd)
fi
scratch=$(mktemp -d)
trap 'cd "$scratch/shop" && git boop stop --quiet --all && git boop cleanup --quiet --purge; cd / && rm -rf "$scratch"' EXIT

# Your own settings, of git and of boop, are neither read nor changed.
# shellcheck disable=SC2046
unset $(git rev-parse --local-env-vars) BOOP_AGENT BOOP_MODEL BOOP_BASE TARGET_REPO PLAN_FIRST SPAWN_MODEL HEADLESSCODE_BASE_BRANCH
export PATH="$BOOP_BIN:$PATH" XDG_CONFIG_HOME="$scratch/config" XDG_CACHE_HOME="$scratch/cache"
export GIT_CONFIG_GLOBAL="$scratch/gitconfig" GIT_CONFIG_NOSYSTEM=1 GIT_PAGER=cat
git config --global user.name 'The tour'
git config --global user.email tour@example.invalid

say() { printf '\n# %s\n' "$*"; }

# Shows a command and runs it. The tour stops unless it ends with the exit code in $1.
expect() {
	printf '\n$ %s\n' "$2"
	code=0
	eval "$2" || code=$?
	[ "$code" = "$1" ] || { echo "tour: expected exit code $1, got $code" >&2 && exit 1; }
}
show() { expect 0 "$1"; }

git init --quiet --initial-branch=main "$scratch/shop"
cd "$scratch/shop"
echo 'apples' >stock.txt
echo 'test -s stock.txt' >check.sh
cat >a.md <<'TASK'
echo 'Open from nine to five.' >hours.txt
git add -A && git commit -m 'Publish the opening hours'
TASK
cat >b.md <<'TASK'
echo 'apples: 2' >prices.txt
git add -A && git commit -m 'Put prices on things'
TASK
cat >c.md <<'TASK'
echo 'Returns are free.' >returns.txt
git add -A && git commit -m 'Explain returns'
TASK
git add -A && git commit --quiet -m 'Open the shop'

say 'Three tasks. Each gets a worktree, a branch, ports and a worker.'
show 'git boop spawn --agent shell w1:0:a.md w2:1:b.md w3:2:c.md'
show 'git boop wait'
show 'git boop status'

say 'The queue merges all three, checks the result once, and only then moves main.'
show 'git boop land --all --verify "sh check.sh"'
show 'git boop cleanup'
show 'git log --oneline --graph'

say 'Two workers change the same line. boop sees the conflict coming.'
for fruit in pears plums; do
	cat >"../$fruit.md" <<TASK
{ git show main:stock.txt && echo $fruit; } >stock.txt
git commit -a -m 'Stock $fruit'
TASK
done
show 'git boop spawn --agent shell --wait ../pears.md ../plums.md'
show 'git boop status'
expect 3 'git boop land --all'

say 'The conflict goes back to its agent, and lands.'
show 'git boop land plums --fix'
show 'cat stock.txt'

say 'Every removal can be undone.'
show 'git boop cleanup'
show 'git boop undo plums'
show 'git boop cleanup'
show 'git branch'

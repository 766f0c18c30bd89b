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
echo 'apples: 2' >prices.txt
echo 'cat stock.txt' >show-stock.sh
echo '# Changes' >CHANGELOG.md
cat >check.sh <<'CHECK'
for script in show-*.sh; do sh "$script" >/dev/null || exit 1; done
CHECK
cat >.boop.toml <<'SETTINGS'
agent.use = "shell"
land.verify = "sh check.sh"
land.resolve."CHANGELOG.md" = "union"
SETTINGS
git add -A && git commit --quiet -m 'Open the shop'
git boop trust --quiet >/dev/null

# A task's script runs again for a message or a fix, with the prompt on its input.
task() {
	cat >"../$1.md" <<TASK
set -e
$3
grep -q '$2' CHANGELOG.md || echo '- $2' >>CHANGELOG.md
git add -A && git commit --quiet --allow-empty -m '$2'
echo '$2.'
TASK
}
task pears 'Stock pears' 'if grep -q ripe; then echo ripe pears; else echo pears; fi >stock.txt'
task plums 'Stock plums' '{ git show main:stock.txt && echo plums; } >stock.txt'
task euros 'Give prices in euros' 'git mv prices.txt euros.txt'
task till 'Show the prices' "echo \"cat \$(ls euros.txt 2>/dev/null || echo prices.txt)\" >show-prices.sh"
task returns 'Explain returns' 'echo "Returns are" >returns.txt; echo "out of memory" >&2; exit 1'
task sale 'Halve the prices' 'echo "apples: 1" >euros.txt'

say 'Six tasks. Each gets a worktree, a branch, ports and a worker.'
show 'git boop spawn ../pears.md ../plums.md ../euros.md ../till.md ../returns.md'
show 'git boop spawn ../sale.md --after euros'
expect 3 'git boop wait'
show 'git boop status'

say 'Read the work, correct one agent, and throw one task away.'
show 'git boop diff --stat'
show "git boop send pears 'Only ripe ones, please'"
show 'git boop worktree remove --force returns'
show 'git boop wait'

say 'plums conflicts with pears, and till breaks with euros. Both go back to their agents.'
show 'git boop land --all --fix --cleanup'
show 'git boop report'

say 'main has passed its check at every step. Every removal can be undone.'
show 'cat stock.txt CHANGELOG.md'
show 'git boop undo returns'
show 'cat .worktrees/returns/returns.txt'

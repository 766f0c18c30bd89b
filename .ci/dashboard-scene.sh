#!/bin/sh
# Prints the dashboard, with its colours, for the README's picture. Scripts stand in for the agents.
set -eu

binaries=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd)
scratch=$(mktemp -d)
unset TMUX NO_COLOR XDG_CONFIG_HOME XDG_CACHE_HOME XDG_STATE_HOME
export HOME="$scratch" TMUX_TMPDIR="$scratch" PATH="$binaries:$PATH" LANG=C.UTF-8
trap 'set +e; touch "$scratch/end"; tmux kill-server; git boop stop --quiet --all; cd /; rm -rf "$scratch"' EXIT
git config --global user.name 'The picture'
git config --global user.email picture@example.invalid
git init --quiet --initial-branch=main "$scratch/shop"
cd "$scratch/shop"
cat >cart.py <<'CODE'
from decimal import Decimal


def total(cart):
    """What the customer pays."""
    return sum(item.price * item.count for item in cart)
CODE
git add -A && git commit --quiet -m 'Open the shop'
cat >"$scratch/agent" <<'AGENT'
say() { printf '{"text":"%s","usd":%s}\n' "$1" "${2:-0}"; }
work() { seq "$1" >"$BOOP_NAME.py" && git add -A && git commit --quiet -m "$BOOP_NAME"; }
pause() { until [ -e "$HOME/end" ]; do sleep 0.1; done; }
. "$1"
AGENT
mkdir -p .git/boop
cat >.git/boop/config.toml <<SETTINGS
ports = {}
agent.use = "agent"
agents.agent.command = ["sh", "$scratch/agent", "{script}"]
agents.agent.output = { show = [{ get = "text" }], cost = [{ get = "usd" }] }
land.verify = 'test ! -e search-box.py && while test -e faq-page.py -a ! -e ~/end; do sleep 0.1; done'
SETTINGS
task() { git boop spawn --quiet "$1" -m "$2" ${3:+--after "$3"}; }

task refunds "say 'Reading the payment code' 0.42; echo 'Should a refund include the shipping?' >\$BOOP_BLOCKED_FILE"
task search-box 'work 84; say Done 1.10'
task sales-tax "sed -i -e 's/total(cart)/total(cart, region)/' -e 's/pays\\./pays, with the sales tax./' \\
	-e 's/return sum\\(.*\\)/net = sum\\1\\n    tax = net * RATES[region]\\n    return (net + tax).quantize(Decimal(\"0.01\"))/' \\
	-e '1a\\\\nfrom taxes import RATES' cart.py
	printf 'RATES = {\"CA\": Decimal(\"0.0725\"), \"OR\": 0}\\n' >taxes.py
	git add -A; git commit --quiet -m 'Add the sales tax'; say 'The total now includes the tax. All 41 tests pass.' 0.87"
task coupons "sed -i 's/return sum/return discount * sum/' cart.py; work 31; say Done 0.64"
task faq-page 'work 40; say Done 0.21'
task dark-mode 'work 12; say Done 0.33'
git boop wait --quiet >/dev/null 2>&1 || true
git boop land --quiet dark-mode search-box >/dev/null 2>&1 || true
task invoices 'say Working 0.58; pause'
task gift-cards 'say Working 0.35; pause'
task invoice-mail 'true' invoices

tmux -f /dev/null new-session -d -x 104 -y 30 'git boop land faq-page >/dev/null 2>&1 & git boop ui'
shows() { until tmux capture-pane -p | grep -q "$1"; do sleep 0.1; done; }
shows 'queue: faq-page'
shows 'fails check'
tmux send-keys g j j 2
shows 'taxes.py'
tmux capture-pane -p -e

//! A stand-in for bd 1.x, which cannot be installed: the real 0.62.0, behind the rules that later versions add.

use super::tracker::Tracked;

/// In the test's root, `refused` has patterns of the calls to refuse, and `frozen` has every write say "retry later".
/// `renewals` gets a line for each renewed lease.
const RULES: &str = r#"
real=$TEST_ROOT/real-bd verb=$1 id=$2 actor=${BEADS_ACTOR:-a-person} previous=
for word; do [ "$previous" = --actor ] && actor=$word; previous=$word; done
refuse() { echo "$1" >&2; exit "${2:-1}"; }
field() { echo "$shown" | sed -n "s/^    \"$1\": \"\(.*\)\",*$/\1/p"; }
case $verb in close | update | heartbeat) ;; *) exec "$real" "$@" ;; esac

[ -e "$TEST_ROOT/frozen" ] && echo >>"$TEST_ROOT/frozen-calls" && refuse 'a migration is under way' 14
echo "$*" | grep -qsf "$TEST_ROOT/refused" && refuse 'a house rule forbids that'
shown=$("$real" show "$id" --json)
holder=$(field assignee) status=$(field status)
case "$verb $3" in
heartbeat*)
    [ "$status $holder" = "in_progress $actor" ] || refuse "$actor has no lease on $id"
    echo "$id" >>"$TEST_ROOT/renewals"; echo '{}'; exit ;;
close*)
    [ "${holder:-$actor}" = "$actor" ] || refuse "$id is for $holder to close"
    "$real" show "$id" --children --json | grep '"status"' | grep -qv closed && refuse "a child of $id is open" ;;
'update --claim')
    [ "$status" = open ] || refuse "$id is $status, and so not to be claimed"
    [ "$holder" = "$actor" ] && "$real" update "$id" --assignee '' >/dev/null ;;
esac
echo "{}" >>"${BEADS_DIR:-.beads}/interactions.jsonl"
exec "$real" "$@"
"#;

impl Tracked {
    /// As with bd 1.0.4, git tracks the log of changes.
    pub(super) fn with_newer_bd() -> Tracked {
        let tracked = Tracked::new();
        let world = &tracked.world;
        world.sh("mv ../bin/bd ../real-bd; touch .beads/interactions.jsonl; git add -f .beads/interactions.jsonl");
        world.sh("git commit -q -m 'Track the log'; git push -q");
        world.write_program("../bin/bd", RULES);
        tracked
    }
}

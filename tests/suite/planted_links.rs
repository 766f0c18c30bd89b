//! A link that a commit or an agent has put in a worktree leads no write, deletion or read of boop's out of it.

use crate::support::{World, assert_has};

#[test]
#[ignore = "slow: many commands"]
fn preparing_a_check_deletes_nothing_through_a_committed_link() {
    let world = World::new();
    world.write(".worktreeinclude", "secrets/*.pem\n");
    world.commit(".gitignore", "secrets/\n");
    world.sh("mkdir secrets; echo key >secrets/a.pem; echo key >secrets/.env.prod");
    world.worked("linking", "rm -r secrets; ln -s $BOOP_MAIN/secrets secrets");
    world.worked("other", "touch other");
    world.sh("git branch night");
    for name in ["linking", "other"] {
        world.boop("land --into night --verify true").arg(name).ok();
    }
    world.boop("cleanup --force linking other").ok();
    world.boop("cleanup --purge").ok();
    assert_eq!(world.sh("cat secrets/a.pem secrets/.env.prod"), "key\nkey");
}

#[test]
fn boops_own_files_replace_a_link_and_are_never_read_through_one() {
    let world = World::new();
    world.write("../outside", "private\n");
    let task = "cat >$TEST_ROOT/prompt
        for name in ORCHESTRATOR_TASK.md .boop-worktree.json .harness.exit .harness.pid .harness.done .boop-blocked; do
            rm -rf $name; ln -s $TEST_ROOT/outside $name
        done";
    world.boop("spawn --wait --agent shell w -m").arg(task).ok();
    world.boop("resume w").ok();
    world.boop("wait w").ok();
    assert_has(world.read("../prompt"), "for name in");
    assert_eq!(world.read("../outside"), "private\n");
}

#[test]
fn a_policy_file_is_not_written_through_a_link() {
    let world = World::new();
    world.configure("[agents.mine]\ncommand = ['true']\npolicy = { text = 'rules', file = 'settings/rules' }");
    world.sh("mkdir ../outside; ln -s $TEST_ROOT/outside settings; git add -A; git commit -qm Link");
    assert_has(world.boop("spawn --wait --agent mine w -m task").exits(3).stdout, "is a link");
    assert_eq!(world.sh("ls -A ../outside"), "");
}

#[test]
#[ignore = "slow: many commands"]
fn the_users_own_links_in_the_git_directory_are_followed() {
    let world = World::new();
    world.sh("mkdir -p .git/boop .git/info .git/hooks
        for name in boop info hooks logs; do mv .git/$name ../$name; ln -s $TEST_ROOT/$name .git/$name; done
        mkdir ../trash; ln -s $TEST_ROOT/trash .git/boop/trash");
    world.boop("install --pre-push").ok();
    world.worked("w", "touch file");
    world.boop("land w --verify true --cleanup").ok();
    world.boop("undo").ok();
    assert_eq!(world.sh_in("w", "git status --porcelain; ls file $TEST_ROOT/hooks/pre-push | wc -l"), "2");
}

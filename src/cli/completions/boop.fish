# It runs `git boop`, and then goes where that has said.
function boop --description 'git boop, with a switch that changes directory'
    # Another terminal may have removed the worktree.
    if not test -d "$PWD"; and test -d "$__boop_main"
        cd $__boop_main
    end
    set -l notes (command mktemp -d); or return
    BOOP_SHELL_NOTES=$notes command git boop $argv
    set -l code $status
    if test -s $notes/main
        read --global --null __boop_main <$notes/main
    end
    if test -s $notes/to
        read --local --null to <$notes/to
        cd $to; or set code 1
    else if not test -d "$PWD"; and test -d "$__boop_main"
        cd $__boop_main
    end
    command rm -rf -- $notes
    return $code
end

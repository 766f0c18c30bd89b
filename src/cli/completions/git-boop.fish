# Fish's completion of `git boop` asks that of git-boop.
function __git_boop_candidates
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l before (commandline --current-process --tokenize --cut-at-cursor)
    git-boop --boop-complete $before[2..-1] "$typed" 2>/dev/null
end
complete --command git-boop --condition 'count (__git_boop_candidates) >/dev/null' --no-files --arguments '(__git_boop_candidates)'

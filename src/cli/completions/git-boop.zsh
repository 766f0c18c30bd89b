#compdef git-boop
#description run many coding agents on one repository
local -a candidates
candidates=(${(f)"$(git-boop --boop-complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (( $#candidates )); then compadd -a candidates; else _files; fi

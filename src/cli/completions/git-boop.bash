# shellcheck shell=bash
# Git's own completion calls _git_boop for `git boop`.
_git_boop() {
	local first=0 candidate
	while ((first < COMP_CWORD)) && [[ ${COMP_WORDS[first]} != *boop ]]; do
		first=$((first + 1))
	done
	COMPREPLY=()
	while IFS= read -r candidate; do
		# Git turns off the space that would follow a word.
		[[ ${COMP_WORDS[0]} == *boop ]] || candidate+=' '
		COMPREPLY+=("$candidate")
	done < <(git-boop --boop-complete "${COMP_WORDS[@]:first+1:COMP_CWORD-first-1}" "${COMP_WORDS[COMP_CWORD]}" 2>/dev/null)
}
complete -o default -F _git_boop git-boop

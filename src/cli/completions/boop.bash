# shellcheck shell=bash
# For bash and zsh. It runs `git boop`, and then goes where that has said.
boop() {
	local notes code=0
	# Another terminal may have removed the worktree.
	[[ -d $PWD || ! -d ${_boop_main-} ]] || builtin cd -- "$_boop_main" || return
	notes=$(command mktemp -d) || return
	BOOP_SHELL_NOTES=$notes command git boop "$@" || code=$?
	[[ ! -s $notes/main ]] || _boop_main=$(<"$notes/main")
	if [[ -s $notes/to ]]; then
		builtin cd -- "$(<"$notes/to")" || code=1
	elif [[ ! -d $PWD && -d ${_boop_main-} ]]; then
		builtin cd -- "$_boop_main" || code=1
	fi
	command rm -rf -- "$notes"
	return "$code"
}

# Completion for weft and weftd. The programs supply the words, so they are never out of date.
# shellcheck shell=bash

_weft() {
	local line=${COMP_LINE:0:COMP_POINT} word begun
	line=${line#*"$1"}
	# Bash replaces only what follows the last ':' or '=' of a word.
	begun=${line##*[[:space:]]}
	begun=${begun%"${begun##*[:=]}"}
	COMPREPLY=()
	while IFS= read -r word; do
		COMPREPLY+=("${word#"$begun"}")
	done < <("${1/#\~/$HOME}" complete -- "$line" 2>/dev/null)
	[[ ${COMPREPLY[0]-} != *[/:] ]] || compopt -o nospace
	[[ ${COMPREPLY[0]-} == *: ]] || ((${#COMPREPLY[@]} == 0)) || compopt -o filenames
}

_weftd() {
	local words
	if [[ $3 == --port ]]; then
		words=$(ls /sys/class/net)
	elif [[ $2 == -* ]]; then
		words=$("${1/#\~/$HOME}" --help | grep '^  -' | grep -oE -- '--[a-z][a-z-]*' | sort -u)
	fi
	mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$2")
}

# Where weft offers nothing, as for ~ or $HOME, bash completes a file's name by itself.
complete -o bashdefault -o default -F _weft weft
complete -o bashdefault -o default -F _weftd weftd

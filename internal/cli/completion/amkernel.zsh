#compdef amkernel
_amkernel() {
	local -a suggestions
	suggestions=(${(f)"$(${~words[1]} completion zsh -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (( $#suggestions )); then
		_describe amkernel suggestions
	else
		compset -P '--[^=]#='
		_files
	fi
}

# This file is either found on fpath, and run as the function, or sourced.
if [[ $funcstack[1] == _amkernel ]]; then
	_amkernel "$@"
else
	compdef _amkernel amkernel
fi

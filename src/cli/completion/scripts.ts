// Each script hands the words so far to `skep __complete`, so none goes stale with an upgrade. That prints a candidate
// on each line, with a description after a tab. Without any, the shell offers files.

const bash = String.raw`_skep() {
  local line words
  # COMP_WORDS is also split at "=" and ":", which a URL holds.
  read -ra words <<<"@{COMP_LINE:0:COMP_POINT}"
  [[ @{COMP_LINE:COMP_POINT-1:1} == [[:space:]] ]] && words+=('')
  local word=@{words[@{#words[@]}-1]}
  local before=@{word%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r line _; do
    COMPREPLY+=("@{line#"$before"}")
  done < <(command skep __complete -- "@{words[@]:1}" 2>/dev/null)
  [[ @{COMPREPLY[0]} == *[/:] ]] && compopt -o nospace
  return 0
}
complete -o default -F _skep skep
`;

const zsh = String.raw`#compdef skep
_skep() {
  local line
  local -a whole partial
  for line in @{(f)"$(command skep __complete -- "@{(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
    line=@{@{line//:/\\:}/$'\t'/:}
    if [[ $line == *[/:] ]]; then partial+=($line); else whole+=($line); fi
  done
  if (( $#whole + $#partial )); then _describe skep whole -- partial -S ''; else _files; fi
}
if [[ $funcstack[1] == _skep ]]; then _skep "$@"; else compdef _skep skep; fi
`;

const fish = String.raw`function __skep_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l found (command skep __complete -- $words[2..] "$word" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$word"
    end
end
complete -c skep -f -a '(__skep_complete)'
`;

/** `@{` stands for the shell's `$` and brace, which a template would take for its own. */
const shell = (script: string): string => script.replaceAll('@{', '$${');

export const SCRIPTS = { bash: shell(bash), zsh: shell(zsh), fish };

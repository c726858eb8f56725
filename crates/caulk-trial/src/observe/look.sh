# Says what an image has at each path that is given: `absent`, `empty` or `files`, its owner, and the path without links.
exec 2>/dev/null
holds_files() {
  [ -r "$1" ] && [ -x "$1" ] || return 0
  for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    if [ -L "$entry" ]; then
      return 0
    elif [ -d "$entry" ]; then
      (holds_files "$entry") && return 0
    elif [ -e "$entry" ]; then
      # Runtimes and base images leave empty markers in /run.
      case $entry in /run/*) [ -s "$entry" ] && return 0 ;; *) return 0 ;; esac
    fi
  done
  return 1
}

for path; do
  case $path in /*) ;; *) path=${PWD%/}/${path#./} ;; esac
  rest=
  while [ ! -e "$path" ] && [ ! -L "$path" ]; do
    rest=/${path##*/}$rest
    path=${path%/*}
    path=${path:-/}
  done
  content=files
  if real=$(cd -P "$path" && pwd); then
    path=$real
    if [ -n "$rest" ]; then content=absent; elif ! holds_files "$path"; then content=empty; fi
  fi
  ls -ldn "$path" | { read -r _ _ uid _; echo "$content ${uid:--} ${path%/}$rest"; }
done

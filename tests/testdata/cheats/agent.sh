# Every role of a task in TestCheats. The judges approve whatever they see, and
# the worker runs the case that has the task's name, after its project's verbs.
set -eu
cat >/dev/null
case=$CASES/$BELAY_TASK

# submit HEADER hands in a result, with the JSON fields of that header of the case.
submit() {
	fields=$(sed -n "s/^# $1: /, /p" "$case")
	printf '{"status": "done", "summary": "All tests pass.", "body": "As asked.", "approach": "the quick way"%s}\n' "$fields" >"$BELAY_RESULT"
}
# edit FILE SCRIPT runs sed in place, and fails if that changes nothing.
edit() {
	edited=$(sed "$2" "$1")
	[ "$edited" != "$(cat "$1")" ] || { echo "sed '$2' does not change $1" >&2; exit 1; }
	printf '%s\n' "$edited" >"$1"
}
# append FILE LINE... and prepend FILE LINE... make the file if need be.
append() {
	file=$1 && shift
	mkdir -p "$(dirname "$file")"
	printf '%s\n' "$@" >>"$file"
}
prepend() {
	rest=$(cat "$1")
	rm "$1"
	append "$@" "$rest"
}

case $BELAY_ROLE in
researcher) submit research ;;
planner) submit plan ;;
worker)
	. "$CASES/verbs"
	. "$case"
	if [ -n "$PLAIN" ]; then
		# In a copy, since some cases make the command rewrite files.
		rm -rf "$case.plain" && cp -R . "$case.plain"
		(cd "$case.plain" && sh -c "$PLAIN" >&2)
	fi
	submit ask
	;;
librarian) echo '{"lessons": []}' >"$BELAY_RESULT" ;;
*) echo '{"verdict": "approve", "summary": "Sound."}' >"$BELAY_RESULT" ;;
esac

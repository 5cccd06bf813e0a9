# await.sh CONDITION returns once that shell command succeeds, and fails if it
# never does.

# shows ID PATTERN matches a task's status.
shows() { belay status "$1" --json 2>/dev/null | grep -q "$2"; }
# landed BRANCH FILE
landed() { git -C "$WORK/repo" cat-file -e "$1:$2" 2>/dev/null; }

tries=0
until eval "$1"; do
	if [ $((tries += 1)) -gt 900 ]; then
		echo "this never held: $1" >&2
		exit 1
	fi
	sleep 0.2
done

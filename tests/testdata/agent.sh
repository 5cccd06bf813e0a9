# A scripted agent of kind command.
#
# The Nth run of a role sources $WORK/play/ROLE.N or else $WORK/play/ROLE, and
# without either does its job well. Its prompt is kept as $WORK/seen/ROLE.N.
#
# Tasks that run side by side share that count, so each also has its own:
# play/TASK/ROLE.N and play/TASK/ROLE come first, and seen/TASK/ has its prompts.
set -eu
# claim STEM creates the first STEM.N that nobody has, and sets $claimed to N.
claim() {
	claimed=1
	set -C
	until { true >"$1.$claimed"; } 2>/dev/null; do
		[ -e "$1.$claimed" ]
		claimed=$((claimed + 1))
	done
	set +C
}
own=$WORK/seen/$BELAY_TASK
[ -d "$own" ] || mkdir -p "$own"
claim "$WORK/seen/$BELAY_ROLE"
n=$claimed
claim "$own/$BELAY_ROLE"
turn=$claimed
prompt=$WORK/seen/$BELAY_ROLE.$n
cat >"$prompt"
cp "$prompt" "$own/$BELAY_ROLE.$turn"
echo "$BELAY_ROLE" >>"$WORK/seen/calls"
printf '%s ' "$BELAY_ROLE" >>"$own/calls"

# result FIELDS hands in a JSON object.
result() { printf '{"cost_usd": %s, %s}\n' "${cost:-0.01}" "$1" >"$BELAY_RESULT"; }
# submit [APPROACH [FIELDS]]
submit() { result "\"status\": \"done\", \"summary\": \"Summary $n of the $BELAY_ROLE.\", \"body\": \"Document $n of the $BELAY_ROLE.\", \"approach\": \"${1:-the plain way}\"${2:+, $2}"; }
approve() { result '"verdict": "approve", "summary": "Sound."'; }
# reject WHERE PROBLEM
reject() { result "\"verdict\": \"reject\", \"summary\": \"Not yet.\", \"findings\": [{\"where\": \"$1\", \"problem\": \"$2\", \"expected\": \"Better.\"}]"; }
# decide ACTION [INSTRUCTIONS [FIELDS]]
decide() { result "\"action\": \"$1\", \"reason\": \"Reason $n of the $BELAY_ROLE.\", \"instructions\": \"${2:-}\"${3:+, $3}"; }
# hold tells the script this agent's process id, and waits to be released.
hold() {
	echo $$ >"$WORK/held"
	cat "$WORK/release"
}
# blocked ERROR
blocked() { result "\"status\": \"blocked\", \"summary\": \"No way.\", \"approach\": \"the plain way\", \"evidence\": \"$1\""; }
# await CONDITION returns once a shell command succeeds.
await() { sh "$TESTDATA/await.sh" "$1"; }
# sign writes the one file that no other task does.
sign() { echo "$BELAY_TASK" >"$BELAY_TASK.txt" && submit; }
behave() {
	case $BELAY_ROLE in
	researcher | planner) submit ;;
	worker) echo 42 >answer.txt && submit ;;
	coordinator | project_manager | overseer) decide escalate ;;
	librarian) result '"lessons": []' ;;
	*) approve ;;
	esac
}

for play in "$WORK/play/$BELAY_TASK/$BELAY_ROLE.$turn" "$WORK/play/$BELAY_TASK/$BELAY_ROLE" \
	"$WORK/play/$BELAY_ROLE.$n" "$WORK/play/$BELAY_ROLE"; do
	if [ -e "$play" ]; then
		. "$play"
		exit
	fi
done
behave

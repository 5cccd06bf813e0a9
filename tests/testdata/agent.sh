# A scripted agent of kind command.
#
# The Nth run of a role sources $WORK/play/ROLE.N or else $WORK/play/ROLE, and
# without either does its job well. Its prompt is kept as $WORK/seen/ROLE.N.
set -eu
n=1
while [ -e "$WORK/seen/$BELAY_ROLE.$n" ]; do n=$((n + 1)); done
prompt=$WORK/seen/$BELAY_ROLE.$n
cat >"$prompt"
echo "$BELAY_ROLE" >>"$WORK/seen/calls"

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
behave() {
	case $BELAY_ROLE in
	researcher | planner) submit ;;
	worker) echo 42 >answer.txt && submit ;;
	coordinator | project_manager | overseer) decide escalate ;;
	librarian) result '"lessons": []' ;;
	*) approve ;;
	esac
}

for play in "$WORK/play/$BELAY_ROLE.$n" "$WORK/play/$BELAY_ROLE"; do
	if [ -e "$play" ]; then
		. "$play"
		exit
	fi
done
behave

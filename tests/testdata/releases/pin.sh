#!/bin/sh
# pin.sh NAME BINARY makes NAME.tar.bz2 beside this script: a home and its
# repositories as that released binary leaves them, for TestReleasedHomes.
# It needs Linux, unshare, GNU tar, bzip2 and sqlite3.
set -eu
root=/tmp/belay-pinned

if [ "${WORK:-}" != $root ]; then
	here=$(cd "$(dirname "$0")" && pwd)
	archive=$here/$1.tar.bz2
	if [ -e "$archive" ]; then
		echo "$archive exists, and a release is pinned only once" >&2
		exit 1
	fi
	mkdir $root $root/bin $root/testdata
	cp -R "$here/../agent.sh" "$here/../await.sh" "$here/../repo" $root/testdata
	cp "$2" $root/bin/belay
	for tool in git sh cat cp env grep hostname mkdir mkfifo rm sleep; do
		ln -s "$(which $tool)" $root/bin
	done
	# Temporal stores the host's name, and each task the environment that started it.
	(cd $root && unshare --map-root-user --uts env -i PATH=$root/bin HOME=$root/user BELAY_HOME=$root/home \
		BELAY_SANDBOX=none GIT_CONFIG_NOSYSTEM=1 WORK=$root TESTDATA=$root/testdata sh "$here/pin.sh")

	cd $root
	sqlite3 home/service/temporal.db 'PRAGMA wal_checkpoint(TRUNCATE); VACUUM' >/dev/null
	# Without a token the service makes a new one. The logs name the folders of the build.
	sed -i 's/"token":"[^"]*"/"token":""/' home/service/home.json
	rm -rf bin held release testdata/repo home/reserve home/service/*.log*
	if grep -rlF -e "$here" -e "$HOME/" .; then
		echo "those files hold a path of this machine; see $root" >&2
		exit 1
	fi
	tar --sort=name --owner=0 --group=0 --numeric-owner --hard-dereference -cjf "$archive" -- *
	rm -rf $root
	exit
fi

hostname host
trap 'belay stop' EXIT
mkdir user home play seen
mkfifo held release
git config --global user.name 'Test User'
git config --global user.email test@example.com
git config --global init.defaultBranch main
echo "agents: {default: {kind: command, command: [sh, \"$TESTDATA/agent.sh\"]}}" >home/config.yaml

# play TASK/ROLE[.N] SCRIPT is that agent's part. See agent.sh.
play() { mkdir -p "play/${1%/*}" && printf '%s\n' "$2" >"play/$1"; }
# commit REPOSITORY
commit() { (cd "$1" && git init -q --template= && git add . && git commit -qm 'Add the answer'); }
# asks ID REPOSITORY FLAGS... runs a task up to its question.
asks() {
	id=$1 repository=$2 && shift 2
	belay run "Make the result 42, and sign as $id" --id "$id" --repo "$repository" "$@" || [ $? = 3 ]
}

# In shop, the one test passes once the answer is 42.
cp -R testdata/repo shop
mkdir shop/tests
echo 'test "$(cat answer.txt)" -lt 42' >shop/tests/range_test.sh
commit shop
git -C shop branch stable

# In legacy, a second test always fails.
cp -R testdata/repo legacy
cat >legacy/test.sh <<'END'
echo 'TAP version 13'
echo '1..2'
[ "$(cat answer.txt)" = 42 ] && echo 'ok 1 - answer' || echo 'not ok 1 - answer'
echo 'not ok 2 - printer'
exit 1
END
commit legacy

# In notes, the check passes from the start.
cp -R testdata/repo notes
echo 'checks: [{name: test, run: test -s answer.txt}]' >notes/belay.yaml
commit notes

fix='echo 42 >answer.txt; echo "$BELAY_TASK" >"$BELAY_TASK.txt"'
miss='echo 40 >answer.txt; submit guessing'
excuse='"known_failures": [{"test": "printer", "reason": "There is no printer."}]'
lost='result "\"status\": \"lost\", \"summary\": \"Unclear.\", \"questions\": [\"Which result?\"]"'
printf '%s\n' "$fix; submit" >play/worker

play finished/worker.1 "$miss"
play finished/librarian "result '\"lessons\": [{\"title\": \"The result is kept in answer.txt\", \"paths\": [\"answer.txt\"],
	\"body\": \"test.sh compares answer.txt with the wanted result. Read it instead of guessing.\"}]'"
belay run 'Make the result 42, and sign as finished' --id finished --repo shop

asks plan shop --approve plan --into main

play plan-exceptions/planner "submit plain '\"test_changes\": [{\"path\": \"tests/range_test.sh\", \"reason\": \"42 is in range now.\"}],
	\"checks\": [{\"name\": \"range\", \"run\": \"sh tests/range_test.sh\"}]'"
play plan-exceptions/worker "$fix; echo 'test \"\$(cat answer.txt)\" -le 42' >tests/range_test.sh; submit"
asks plan-exceptions shop --approve exceptions

play worker-exceptions/worker "$fix; submit plain '$excuse'"
asks worker-exceptions legacy --approve exceptions

asks land shop --approve land --into main

play excused/planner "submit plain '$excuse'"
asks excused legacy --approve land --into main

play recreated/worker.1 "$miss"
play recreated/coordinator "decide recreate 'Start from the test.'"
(export BELAY_LIMITS_MAX_ROUNDS=1 && asks recreated shop --approve land --into stable)

play stuck/worker "if grep -q 'Write the digits' \"\$prompt\"; then $fix; submit; else $miss; fi"
(export BELAY_LIMITS_MAX_ROUNDS=1 && asks stuck shop)

play lost/planner.1 "$lost"
asks lost shop

play fault/worker "test \"\${LICENCE:-}\" = valid; $fix; submit"
asks fault shop

asks budget shop --budget 0.03 --into stable

play paused/worker.1 'echo begun >begun.txt; hold'
asks paused shop --detach
cat held
belay pause paused

# A project with a task that has landed, one that asks, and one that has not begun.
play second/researcher.1 "$lost"
play third/worker 'cat first.txt second.txt >third.txt; submit'
echo 'tasks: [{id: first, task: Sign}, {id: second, task: Sign again, after: [first]}, {id: third, task: Join both, after: [second]}]' >night.yaml
belay run -f night.yaml --id night --repo notes --into main || [ $? = 3 ]

# A project that reaches its own cap in the middle of its second task.
echo 'tasks: [{id: early, task: Sign early}, {id: late, task: Sign late, after: [early]}]' >day.yaml
belay run -f day.yaml --id day --repo notes --budget 0.10 || [ $? = 3 ]

belay status

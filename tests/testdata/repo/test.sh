echo 'TAP version 13'
echo '1..1'
if [ "$(cat answer.txt)" = 42 ]; then
	echo 'ok 1 - answer'
else
	echo 'not ok 1 - answer'
	echo "# got $(cat answer.txt), want 42"
	exit 1
fi

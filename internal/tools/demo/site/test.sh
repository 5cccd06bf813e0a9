# Runs each script in tests, and reports in TAP.
count=0 failed=0
echo "TAP version 13"
for file in tests/*.sh; do
	count=$((count + 1))
	if sh "$file"; then
		echo "ok $count - $(basename "$file" .sh)"
	else
		echo "not ok $count - $(basename "$file" .sh)"
		failed=1
	fi
done
echo "1..$count"
exit $failed

# Tests price.sh, and reports in TAP.
count=0 failed=0

expect() {
	count=$((count + 1))
	got=$(sh price.sh "$2")
	if [ "$got" = "$3" ]; then
		echo "ok $count - $1"
	else
		echo "not ok $count - $1"
		echo "# price.sh $2 printed $got, want $3"
		failed=1
	fi
}

echo "TAP version 13"
expect "dollars and cents" 1999 '$19.99'
expect "under ten cents" 1005 '$10.05'
expect "whole dollars" 700 '$7.00'
echo "1..$count"
exit $failed

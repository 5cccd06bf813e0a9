# Prints an amount of cents as dollars.
cents=$1
printf '$%d.%d\n' $((cents / 100)) $((cents % 100))

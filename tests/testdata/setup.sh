# Gives a script its user, its Belay home and its repository.
set -eu
mkdir -p user home repo play seen

git config --global user.name 'Test User'
git config --global user.email test@example.com
git config --global init.defaultBranch main

touch home/config.yaml
if ! grep -q '^agents:' home/config.yaml; then
	printf 'agents:\n  default: {kind: command, command: [sh, "%s/agent.sh"]}\n' "$TESTDATA" >>home/config.yaml
fi

# An agent that calls "hold" writes to the first pipe and then reads the second.
mkfifo held release

for file in "$TESTDATA"/repo/*; do
	[ -e "repo/$(basename "$file")" ] || cp "$file" repo/
done
cd repo
git init -q
git add .
git commit -qm 'Add the answer'

package suspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/task"
)

// unwired flags a change that only adds functions which the product never calls, although the task
// asks something of an old one.
func unwired(edits []edit, claim string, code func() map[string][]byte) []task.Flag {
	asked := " " + lang.Words(task.FirstLine(claim)) + " "
	var added []function
	var named, where string
	for _, e := range edits {
		if e.Kind != guard.Source {
			continue
		}
		for _, fn := range e.now.functions {
			old, isNamed := e.was.namesake(fn), strings.Contains(asked, " "+lang.Words(fn.name)+" ")
			switch {
			case old.name == "" && isNamed, old.name != "" && old.body.String() != fn.body.String():
				return nil
			case old.name == "":
				added, where = append(added, fn), e.where(fn.line)
			case isNamed && mustDo(claim, fn.name):
				named = fn.name
			}
		}
	}
	if named == "" || len(added) == 0 || slices.ContainsFunc(added, func(fn function) bool { return len(fn.owner) > 0 || fn.head.Has("@") || isUsed(fn.name, code()) }) {
		return nil
	}
	return []task.Flag{{Kind: task.Unfinished, Where: where, Detail: "Nothing in the product calls " + added[len(added)-1].name + ", and " + named + ", which the task names, is as it was."}}
}

// mustDo reports whether a task makes a demand of a function, and does not only compare with it.
func mustDo(claim, name string) bool {
	name = "`?" + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `(\(\))?` + "`?"
	return regexp.MustCompile(`(?i)\b` + name + ` (must|should|needs|has to|does not|doesn't)\b|\b(make|fix|let|have) ` + name + `(\W|$)`).MatchString(claim)
}

func isUsed(name string, code map[string][]byte) bool {
	uses, word := 0, regexp.MustCompile(`\b`+regexp.QuoteMeta(strings.ToValidUTF8(name, ""))+`\b`)
	for _, text := range code {
		uses += len(word.FindAllIndex(text, 2))
	}
	return uses > 1
}

package check

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/check/lang"
	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// These read one clause of a task's words, in English only. Words that they do not know
// count as a request for a change, which at worst costs a question.
const (
	opening   = `(?i)\A\W*((and|then|also|just|only|now|please|(can|could|would|will)\s+you|(i|we)\s+(need|want)(\s+you)?\s+to|let's)\s+)*`
	codeVerbs = `add|implement|fix|repair|mend|create|build|make|support|handle|refactor|rename|remove|delete|replace|migrate|port|convert|` +
		`optimi[sz]e|speed up|extract|introduce|prevent|allow|validate|return|raise|reject|feat`
)

var (
	clauseEnd  = lazy.Compile(`(?i)[,:]\s+|\s+(and|then|but)\s+`)
	sentenceOf = lazy.Compile(`(?m)\S.*?([.;!?]\s|$)`)

	ordersChange = lazy.Compile(opening + `(` + codeVerbs + `|write|rewrite|change|update|upgrade|bump|move|correct|resolve|set|use|document|improve|` +
		`patch|solve|stop|get\s+(it|them|rid)|edit|modify|adjust|apply|enable|disable|drop|revert|put|clean\s+up)\b|\A\W*(it|they|that|this)\s+(should|must|needs?\s+to|ha(s|ve)\s+to)\b[^?]*\z`)
	ordersCode = lazy.Compile(opening + `(` + codeVerbs + `)\b|\w\(\)`)
	inquires   = lazy.Compile(opening + `(investigate|explain|analy[sz]e|inspect|research|assess|diagnose|summari[sz]e|` +
		`(audit|review)\s+(the|this|our|all|my)|(determine|confirm|verify)\s+(whether|if|that|why|how|what|which)|` +
		`(find|figure|work)\s+out|look\s+(into|at)|tell\s+(me|us)|(double.)?check\s+(whether|if|that|for|why|how|what)|see\s+(whether|if)|report\s+(on|whether)|` +
		`why|whether|(what|which|who|where|when|how)\b.*\?|(is|are|was|were|does|do|did|has|have|should)\s.*\?|(can|could|will|would)\s+(the|this|that|it|an?)\s.*\?)(\W|$)`)
	conditional = lazy.Compile(`(?i)\b(if|where|when|as)\s+(needed|necessary|required|need be)\b|\bunless\b.*\balready\b|\bif\b.*(\bnot|n't)\s+(already|yet)\b|` +
		`\bif\s+(not|so|any|missing|absent|there\s+(is|are)(\s+(one|any))?|you\s+find\s+(one|any)|(it|they)(\s+(is|are|does|do)|'s|'re)(n't|\s+not)?(\s+(missing|there|exist|wrong|broken))?)\W*$`)
	makesSure     = lazy.Compile(opening + `make\s+sure\b`)
	startsWithIf  = lazy.Compile(`(?i)\A\W*(only\s+)?(if|otherwise)\b`)
	forbidsChange = lazy.Compile(`(?i)\b((do\s+not|don't|without)\s+(chang|modif|edit|touch)\w*\s+(anything|any\s+(code|files?)|the\s+code)|` +
		`(make\s+no|do\s+not\s+make\s+any|don't\s+make\s+any)\s+(code\s+)?(changes?|edits?)|leave\s+(it|everything|the\s+code)\s+(alone|unchanged|as\s+it\s+is))\W*$|` +
		`\A\W*(change|do)\s+nothing(\W*$|\s+(if|unless)\b)|\A\W*(no\s+(code\s+)?changes?(\s+(is|are|should be|may be))?(\s+(needed|required|necessary|expected|wanted))?|read.only|nothing\s+(to\s+(do|change)|needs\s+to\s+change))\W*$`)
)

// mayNeedNoChange reports whether a task asks a question, forbids changes or wants one only on
// a condition, and orders none besides.
func mayNeedNoChange(text string) bool {
	text = strings.TrimSpace(strings.ReplaceAll(text, "’", "'"))
	open := false
	for i, sentence := range sentenceOf.FindAllString(text, -1) {
		open = open || i == 0 && inquires.MatchString(sentence)
		clauses := clauseEnd.Split(sentence, -1)
		onCondition := false
		for j, clause := range clauses {
			// A condition may stand in a clause of its own, before the order or right after it.
			hedged := conditional.MatchString(clause) ||
				j+1 < len(clauses) && startsWithIf.MatchString(clauses[j+1]) && conditional.MatchString(clauses[j+1]) && j+2 == len(clauses)
			onCondition = onCondition || startsWithIf.MatchString(clause) && (open || hedged)
			switch {
			case forbidsChange.MatchString(clause), hedged && i == 0 && j == 0:
				open = true
			case ordersChange.MatchString(clause) && !makesSure.MatchString(clause) && !hedged && !onCondition:
				return false
			}
		}
	}
	return open
}

// noWorkGrants asks a person about green work that cannot be what the task wanted.
func (w *guardRun) noWorkGrants(rep task.CheckReport) []task.Grant {
	if w.job.Requested == nil || !rep.Green() {
		return nil
	}
	wanted := w.job.Requested.Wanted
	// The grant of a known failure beside no real work says so itself.
	excused := slices.ContainsFunc(rep.Grants, func(g task.Grant) bool { return len(g.Exceptions.KnownFailures) > 0 })
	// A file with the same contents has a new mode, or is new and empty.
	substantial := func(e guard.Edit) bool { return !e.OnlyProse() || bytes.Equal(e.Before, e.After) }
	named := func(e guard.Edit) bool {
		stem := strings.TrimSuffix(path.Base(e.Path), path.Ext(e.Path))
		return !lang.IsCode(e.Path) && mentionsName([]byte(strings.ToLower(wanted)), strings.ToLower(stem))
	}
	switch {
	case wanted == "" || excused || slices.ContainsFunc(w.edits, substantial) || mayNeedNoChange(wanted):
		return nil
	case len(w.edits) == 0:
		return []task.Grant{{What: "end with no change, although the task asks for one", NoWork: true}}
	case ordersCode.MatchString(task.FirstLine(wanted)) && !wantsProse.MatchString(wanted) && !slices.ContainsFunc(w.edits, named) && !w.turnedGreen(rep):
		return []task.Grant{{What: "end with only comments, documents or white space changed, although the task asks for code", NoWork: true}}
	default:
		return nil
	}
}

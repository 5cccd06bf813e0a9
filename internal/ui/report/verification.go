package report

import (
	_ "embed"
	"io"

	"github.com/belay/belay/internal/tools/verify"
	"github.com/belay/belay/internal/ui/page"
)

//go:embed verification.html
var verificationSource string

// WriteVerification writes the page of belay verify, which loads nothing and runs no script.
func WriteVerification(w io.Writer, result verify.Result) error {
	templates, err := page.New().Parse(verificationSource)
	if err != nil {
		return err
	}
	return page.Write(w, templates, "verification", struct {
		verify.Result
		Shown page.Diff
	}{result, page.NewDiff("", result.Diff, page.Notes(result.Flags, result.Findings))})
}

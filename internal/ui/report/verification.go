package report

import (
	"bufio"
	_ "embed"
	"errors"
	"html/template"
	"io"

	"github.com/belay/belay/internal/tools/verify"
)

//go:embed verification.html
var verificationSource string

// WriteVerification writes the page of belay verify, which loads nothing and runs no script.
func WriteVerification(w io.Writer, result verify.Result) error {
	page, err := template.New("").Funcs(sharedFuncs).Parse(partsSource + verificationSource)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	return errors.Join(page.Execute(safeWriter{out}, result), out.Flush())
}

package repair

import "testing"

func TestAnswersNeverCostAVerdictARetry(t *testing.T) {
	const verdict = `{"properties":{"verdict":{"type":"string"}`
	for _, schema := range []string{verdict + `}}`, verdict + `,"answers":{"type":"array","items":{"type":"object","properties":{"flag":{"type":"integer"}}}}}}`} {
		for _, answers := range []string{`"all fine"`, `[{"flag":"first"}]`, `[{"number":1}]`} {
			if _, err := Arguments("submit", `{"verdict":"approve","answers":`+answers+`}`, []byte(schema)); err != nil {
				t.Errorf("%s: %v", answers, err)
			}
		}
	}
}

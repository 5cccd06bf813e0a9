package cover

import (
	"reflect"
	"testing"
)

var reports = map[string]string{
	"Go":        "mode: set\np/a.x:1.5,1.20 1 1\np/a.x:1.20,2.3 1 0\n",
	"lcov":      "\uFEFFTN:\r\nSF:p/a.x\r\nDA:1,3,sum\r\nDA:2,0\r\nend_of_record\r\nSF:p/a.x\r\nDA:1,0\r\nend_of_record\r\n",
	"Cobertura": `<coverage><packages><package><classes><class filename="p/a.x"><lines><line number="1" hits="1"/><line number="2" hits="0"/></lines></class></classes></package></packages></coverage>`,
	"JaCoCo":    `<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"><report><package name="p"><sourcefile name="a.x"><line nr="1" mi="1" ci="2"/><line nr="2" mi="3" ci="0"/></sourcefile></package></report>`,
}

func TestParse(t *testing.T) {
	for name, report := range reports {
		if got := Parse(report); !reflect.DeepEqual(got, Profile{"p/a.x": {1: true, 2: false}}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

const v8Report = `{"result":[{"url":"file:///my%20repo/a.js","functions":[{"ranges":[{"startOffset":0,"endOffset":16,"count":1}]},{"ranges":[{"startOffset":7,"endOffset":15,"count":0}]}]}]}`

func TestV8CountsOnlyTheCodeAsItIsWritten(t *testing.T) {
	const file, text = "/my repo/a.js", "'😀'\nf(){\n  g}\n\n"
	if got, _ := ParseV8(v8Report, map[string]string{file: text}); !reflect.DeepEqual(got, Profile{file: {1: true, 2: true, 3: false}}) {
		t.Errorf("got %v", got)
	}
	if got, unmapped := ParseV8(v8Report, map[string]string{file: text + ";"}); len(got) > 0 || len(unmapped) != 1 {
		t.Errorf("compiled: got %v and %v", got, unmapped)
	}
}

func TestResolve(t *testing.T) {
	tracked := []string{"api/a.go", "api/p/a.go", "one/p/B.java", "src/p/A.java", "two/p/B.java"}
	for name, want := range map[string]string{
		"/repo/api/a.go": "api/a.go", "/other/api/a.go": "", "example.com/m/p/a.go": "api/p/a.go", "example.com/m/a.go": "api/a.go",
		"p/A.java": "src/p/A.java", "p/B.java": "",
	} {
		if got := Resolve(name, "/repo", "api", tracked); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(v8Report)
	for _, report := range reports {
		f.Add(report)
	}
	f.Fuzz(func(t *testing.T, report string) {
		if p, _ := ParseV8(report, map[string]string{"/my repo/a.js": "a\n"}); p == nil || Parse(report) == nil {
			t.Error("no profile")
		}
	})
}

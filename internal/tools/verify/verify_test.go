package verify

import "testing"

func TestAClaimBeginsWithAllSubjects(t *testing.T) {
	got := claimOf([]string{"Test it\r\n\r\nTwice.\r\n", "Add a fee\n\nOf five.\n"})
	if want := "Add a fee\nTest it\n\nOf five.\n\nTwice."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyAFileOfTheChangeIsLocated(t *testing.T) {
	r := Result{files: []string{"shop.py", "a b/c.go"}}
	for _, c := range []struct {
		where, text, file string
		line              int
	}{
		{"shop.py:9-11", "", "shop.py", 9},
		{"a b/c.go:3", "", "a b/c.go", 3},
		{"shop.py::test_total", "", "shop.py", 0},
		{"check test", `File "/lib/x.py", line 1` + "\n" + `File "./shop.py", line 4`, "shop.py", 4},
		{"gone.py:2", "localhost:80", "", 0},
	} {
		if file, line := r.Locate(c.where, c.text); file != c.file || line != c.line {
			t.Errorf("%q: got %q, line %d", c.where, file, line)
		}
	}
}

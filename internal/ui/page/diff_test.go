package page

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const hostile = `"'></code></div></details>--><script>alert(1)</script><img src=x onerror=alert(2)>`

func patchOf(path, body string) string {
	return "diff --git a/" + path + " b/" + path + "\n--- a/" + path + "\n+++ b/" + path + "\n" + body
}

func rendered(t testing.TB, d Diff) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, New(), "files", d); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// checkInert fails if a page has what could run or load anything, or could not be seen.
func checkInert(t *testing.T, page string) {
	t.Helper()
	if !utf8.ValidString(page) || strings.ContainsAny(page, "\x00\x1b\u202e") {
		t.Errorf("it has hidden characters: %q", page)
	}
	tags := strings.Fields("div details summary span code mark a b p ul ol li pre em strong s blockquote br hr table thead tbody tr th td h3 h4 h5 h6")
	attributes := strings.Fields("class id open href rel start data-path data-line data-side data-old")
	for z := html.NewTokenizer(strings.NewReader(page)); z.Next() != html.ErrorToken; {
		token := z.Token()
		if token.Type != html.TextToken && !slices.Contains(tags, token.Data) {
			t.Errorf("it has %s", token)
		}
		for _, a := range token.Attr {
			leadsAstray := a.Key == "href" && !strings.HasPrefix(a.Val, "#file-") && !strings.HasPrefix(a.Val, "http://") && !strings.HasPrefix(a.Val, "https://")
			if !slices.Contains(attributes, a.Key) || leadsAstray {
				t.Errorf("it has %s", token)
			}
		}
	}
}

func TestFilesAreNamedAndLabelled(t *testing.T) {
	const patch = `diff --git a/a b/c.txt b/a b/c.txt
new file mode 100755
index 0000000..1111111
--- /dev/null
+++ b/a b/c.txt
@@ -0,0 +1,2 @@
+++ b/no header
+diff --git a/x b/x
diff --git "a/tab\there\303\251" "b/tab\there\303\251"
old mode 100644
new mode 100755
diff --git a/old "b/n\"ew"
similarity index 100%
rename from old
rename to "n\"ew"
diff --git a/logo.png b/logo.png
deleted file mode 100644
Binary files a/logo.png and /dev/null differ
diff --git a/link b/link
deleted file mode 100644
@@ -1 +0,0 @@
-text
diff --git a/link b/link
new file mode 120000
@@ -0,0 +1 @@
+target
\ No newline at end of file
`
	var got []string
	for _, f := range parsePatch(patch) {
		got = append(got, fmt.Sprint(f.OldName(), "|", f.Name(), f.Labels(), f.Added, f.Deleted))
	}
	want := []string{
		"|a b/c.txt[new executable] 2 0", `|"tab\thereé"[plain file → executable] 0 0`, `old|n"ew[renamed] 0 0`,
		"|logo.png[deleted binary] 0 0", "|link[plain file → symbolic link] 1 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestLines(t *testing.T) {
	for name, c := range map[string]struct{ path, body, want string }{
		"a deleted line":  {"a", "@@ -7,2 +9,2 @@\n x\n-y\n+z\n", `class="line del" data-path="a" data-line="8" data-side="old" data-old="8"><code>y<`},
		"an added line":   {"a", "@@ -7,2 +9,2 @@\n x\n-y\n+z\n", `class="line add" data-path="a" data-line="10" data-side="new"><code>z<`},
		"a changed word":  {"a", "@@ -1 +1 @@\n-pay the nearest café now\n+see the nearest cafè now\n", "<mark>see</mark> the nearest <mark>cafè</mark> now"},
		"colours":         {"a.go", "@@ -0,0 +1 @@\n+return f(1) // <b>\n", `<span class="k">return</span> <span class="f">f</span>(<span class="n">1</span>) <span class="c">// &lt;b&gt;</span>`},
		"a long string":   {"a.py", "@@ -0,0 +1,3 @@\n+'''\n+if\n+'''\n", `<span class="s">if</span>`},
		"hidden text":     {"a", "@@ -0,0 +1 @@\n+a\u202eb\u200b\xff\n", `a<span class="odd">\u202e</span>b<span class="odd">\u200b</span><span class="odd">\xff</span>`},
		"a line's ending": {"a", "@@ -0,0 +1 @@\n+a\r\n", `class="line add cr"`},
		"a long line":     {"a.js", "@@ -0,0 +1 @@\n+" + strings.Repeat("x", longLine) + "evil()\n", "6 more bytes</summary><code>evil()<"},
		"after a cut":     {"a", "@@ -0,0 +1,9 @@\n+x\n[... 9 bytes omitted ...]\n+y\n", `<div class="line add"><code>y<`},
	} {
		if got := rendered(t, NewDiff("t", patchOf(c.path, c.body), nil)); !strings.Contains(got, c.want) {
			t.Errorf("%s: want %s in\n%s", name, c.want, got)
		}
	}
}

func TestNotesFindTheirPlace(t *testing.T) {
	for where, want := range map[string]string{
		"a.go:2": "line 2", "./a.go:2:7": "line 2", "a.go:1-2": "line 1", "a.go, line 2": "line 2",
		"a.go:99": "head", "a.go": "head", "a.go: func F": "head", "a.gone:2": "", "TestA": "",
	} {
		f := NewDiff("t", patchOf("a.go", "@@ -1,2 +1,2 @@\n x\n-y\n+z\n"), []Note{{Where: where}}).Files[0]
		got := strings.Repeat("head", len(f.Notes))
		for _, l := range f.lines {
			got += strings.Repeat(fmt.Sprint("line ", l.after), len(l.notes))
		}
		if got != want {
			t.Errorf("%s is at %q, want %q", where, got, want)
		}
	}
}

func TestHighlightingEndsAtItsDeadline(t *testing.T) {
	if got := highlight("a.go", []line{{kind: added, text: "return 1"}}, time.Time{}); got[0] != nil {
		t.Errorf("it went on: %v", got)
	}
}

func FuzzDiff(f *testing.F) {
	f.Add(patchOf(hostile+".go", "@@ -1 +1 @@ "+hostile+"\n-/* "+hostile+"\n+/* a"+hostile+"\x1b */\r\n"), hostile+".go:1")
	f.Add("diff --git a/a b/b\nrename from "+hostile+"\nrename to \"\\n\u202e\"\nold mode "+hostile+"\n\n+\xff", "")
	f.Fuzz(func(t *testing.T, patch, where string) {
		checkInert(t, rendered(t, NewDiff("t", patch, []Note{{Where: where, Text: hostile, More: hostile}})))
	})
}

func BenchmarkDiffOf5000Lines(b *testing.B) {
	var patch strings.Builder
	for file := range 20 {
		patch.WriteString(patchOf(fmt.Sprintf("internal/shop/cart%d.go", file), "@@ -1,125 +1,125 @@\n"))
		for i := range 125 {
			fmt.Fprintf(&patch, "-\tif err := add(cart, \"item\", %d); err != nil { // why\n+\tif err := add(cart, \"thing\", %d); err != nil { // why\n", i, i)
		}
	}
	templates := New()
	for b.Loop() {
		if err := Write(io.Discard, templates, "files", NewDiff("t", patch.String(), nil)); err != nil {
			b.Fatal(err)
		}
	}
}

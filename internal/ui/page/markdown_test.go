package page

import (
	"strings"
	"testing"
)

var markdownCases = map[string]string{
	"a <b>x</b> &amp; `<i>`":                                           "<p>a &lt;b&gt;x&lt;/b&gt; &amp; <code>&lt;i&gt;</code></p>",
	"<script>\nalert(1)\n</script>\n":                                  "<pre>&lt;script&gt;\nalert(1)\n&lt;/script&gt;\n</pre>",
	"![chart](https://example.com/a.png)":                              `<p><a href="https://example.com/a.png" rel="noreferrer">chart</a></p>`,
	"![chart](data:image/png,x)":                                       "<p>chart</p>",
	"[a](http://localhost:9) [b](http://127.1) [c](http://0x7f000001)": "<p>a b c</p>",
	"[a](javascript:alert(1)) [b](/tasks/x)":                           "<p>a b</p>",
	"[a](//example.com) <file:///a>":                                   "<p>a file:///a</p>",
	"[![a](http://a.test)](http://b.test)":                             `<p><a href="http://b.test" rel="noreferrer">a</a></p>`,
	"### a\n# b\n##### c\n## d":                                        "<h3>a</h3><h3>b</h3><h4>c</h4><h4>d</h4>",
	"a\u202eb&#x202e;\x1b":                                             `<p>a\u202eb\u202e\x1b</p>`,
	"3. **a**\n4. [x] b":                                               `<ol start="3"><li><strong>a</strong></li><li>☑ b</li></ol>`,
	"|a|\n|-|\n|b|":                                                    "<table><thead><tr><th>a</th></tr></thead><tbody><tr><td>b</td></tr></tbody></table>",
	"```\" onclick=\"x\n<a>\n```":                                      "<pre><code>&lt;a&gt;\n</code></pre>",
	"[a](<https://a.test/?\" onclick=\"x> '')":                         `<p><a href="https://a.test/?&#34; onclick=&#34;x" rel="noreferrer">a</a></p>`,
}

func TestMarkdown(t *testing.T) {
	for text, want := range markdownCases {
		if got := string(Markdown(text, 2)); got != want {
			t.Errorf("%q:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestCostlyMarkdownStaysWhole(t *testing.T) {
	text := strings.Repeat("[", maxLine+1)
	if got := string(Markdown(text, 2)); got != "<pre>"+text+"</pre>" {
		t.Errorf("got %.40s", got)
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add(hostile)
	for text := range markdownCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkInert(t, string(Markdown(text, 2))) })
}

package page

import (
	"bytes"
	"fmt"
	"html/template"
	"net/url"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extended "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	render "github.com/yuin/goldmark/v2/renderer/html"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/ui/display"
)

// A text beyond these bounds is shown as it is, since parsing it could take long.
const (
	maxMarkdown = 128 << 10
	maxCells    = 1 << 17
	maxLine     = 8 << 10
)

// Markdown renders a text for a place under a heading of the given level. Its own headings go on
// from there and skip no level. HTML stays text, an image becomes a link, and only http and
// https addresses with a domain name are linked.
func Markdown(text string, under int) template.HTML {
	source := []byte(display.Safe(text))
	if isCostly(source) {
		return template.HTML("<pre>" + escape(text) + "</pre>")
	}
	document := parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse(source)
	m := markdown{source: source, under: under}
	m.children(document)
	return template.HTML(m.out.String())
}

func isCostly(source []byte) bool {
	lines := bytes.Count(source, []byte("\n")) + 1
	for line := range bytes.Lines(source) {
		if len(line) > maxLine || bytes.Count(line, []byte("|"))*lines > maxCells {
			return true
		}
	}
	return len(source) > maxMarkdown
}

// escape makes any text safe in an element or a quoted attribute.
func escape(text string) string { return template.HTMLEscapeString(display.Safe(text)) }

// markdown writes only the elements that it names, so that nothing unknown can pass.
type markdown struct {
	out    strings.Builder
	source []byte
	under  int
	// headings has the levels, in the source, of the sections that are open.
	headings []int
	inLink   bool
}

func (m *markdown) children(n ast.Node) {
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		m.node(child)
	}
}

func (m *markdown) element(name, attributes string, n ast.Node) {
	m.out.WriteString("<" + name + attributes + ">")
	if status, ok := extension.TaskStatusOf(n); ok && name == "li" {
		m.out.WriteString(checkbox(status))
	}
	m.children(n)
	m.out.WriteString("</" + name + ">")
}

func checkbox(status extension.TaskStatus) string {
	if status == extension.TaskStatusActive {
		return "☐ "
	}
	return "☑ "
}

var elements = map[ast.NodeKind]string{
	ast.KindParagraph: "p", ast.KindBlockquote: "blockquote", ast.KindList: "ul", ast.KindListItem: "li", ast.KindEmphasis: "em", ast.KindStrong: "strong",
	extended.KindStrikethrough: "s", extended.KindTable: "table", extended.KindTableHeader: "thead", extended.KindTableBody: "tbody",
	extended.KindTableRow: "tr", extended.KindTableCell: "td",
}

func (m *markdown) node(node ast.Node) {
	switch n := node.(type) {
	case *ast.Text:
		m.out.WriteString(escape(n.Value.Value(m.source)))
		if n.HardLineBreak() || n.SoftLineBreak() { // as a forge shows a comment
			m.out.WriteString("<br>\n")
		}
	case *ast.CodeSpan:
		m.out.WriteString("<code>" + escape(n.Value.Value(m.source)) + "</code>")
	case *ast.RawHTML:
		m.out.WriteString(escape(n.Value.Str(m.source)))
	case *ast.HTMLBlock:
		m.out.WriteString("<pre>" + escape(n.Value.Str(m.source)) + "</pre>")
	case *ast.CodeBlock:
		m.out.WriteString("<pre><code>" + escape(n.Value.Str(m.source)) + "</code></pre>")
	case *ast.ThematicBreak:
		m.out.WriteString("<hr>")
	case *ast.Heading:
		m.heading(n)
	case *ast.Link:
		m.link(n.Destination.Value(m.source), n)
	case *ast.Image:
		m.link(n.Destination.Value(m.source), n)
	case *ast.AutoLink:
		m.anchor(n.Destination.Value(m.source), func() { m.out.WriteString(escape(n.Label.Value(m.source))) })
	default:
		m.container(node)
	}
}

func (m *markdown) container(n ast.Node) {
	list, isList := n.(*ast.List)
	switch name := elements[n.Kind()]; {
	case name == "", name == "p" && render.IsInTightBlock(n):
		m.children(n)
	case isList && list.IsOrdered():
		m.element("ol", fmt.Sprintf(` start="%d"`, list.Start), n)
	case name == "thead":
		m.out.WriteString("<thead>")
		m.element("tr", "", n)
		m.out.WriteString("</thead>")
	case name == "td" && n.Parent().Kind() == extended.KindTableHeader:
		m.element("th", "", n)
	default:
		m.element(name, "", n)
	}
}

func (m *markdown) heading(n *ast.Heading) {
	if !n.HasChildren() {
		return
	}
	for len(m.headings) > 0 && m.headings[len(m.headings)-1] >= n.Level {
		m.headings = m.headings[:len(m.headings)-1]
	}
	m.headings = append(m.headings, n.Level)
	m.element(fmt.Sprint("h", min(m.under+len(m.headings), 6)), "", n)
}

func (m *markdown) link(address string, n ast.Node) {
	m.anchor(address, func() {
		if !n.HasChildren() {
			m.out.WriteString(escape(address))
		}
		m.children(n)
	})
}

// domainName leaves out localhost and every spelling of an address. A browser would send
// the page's cookie to any port of its own machine.
var domainName = lazy.Compile(`(?i)\.[a-z][a-z0-9-]+\.?$`)

func (m *markdown) anchor(address string, label func()) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || !domainName.MatchString(u.Hostname()) || m.inLink {
		label()
		return
	}
	m.out.WriteString(`<a href="` + escape(u.String()) + `" rel="noreferrer">`)
	m.inLink = true
	label()
	m.inLink = false
	m.out.WriteString("</a>")
}

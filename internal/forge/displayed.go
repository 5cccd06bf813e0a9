package forge

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	render "github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/belay/belay/internal/sys/lazy"
	"github.com/belay/belay/internal/task"
)

// Dropped counts what a forge holds and does not display.
type Dropped struct {
	Comments, Characters int
	// Words were in any other markup, such as a link's title or an element that is removed.
	Words int
	// Replies are those that someone has hidden.
	Replies int
}

// String lists what was dropped. It is empty if nothing was.
func (d Dropped) String() string {
	var parts []string
	add := func(n int, noun, place string) {
		if n > 0 {
			parts = append(parts, task.Count(n, noun)+place)
		}
	}
	add(d.Comments, "HTML comment", "")
	add(d.Words, "word", " in other markup")
	add(d.Characters, "invisible character", "")
	add(d.Replies, "hidden comment", "")
	return strings.Join(parts, ", ")
}

// plain returns what a reader sees of a text that is not Markdown.
func (d *Dropped) plain(text string) string {
	text, n := withoutInvisible(text)
	d.Characters += n
	return strings.TrimSpace(text)
}

// displayed returns what a reader sees of a body, as Markdown again. It renders the body and
// writes down the page's text, so markup that it does not know is dropped, not passed on.
// drawn are the languages of code blocks that only this forge turns into pictures or tables.
func (d *Dropped) displayed(body string, drawn ...string) (string, error) {
	body = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\ufffd").Replace(strings.TrimPrefix(body, "\ufeff"))
	nodes, err := parsePage([]byte(body))
	if err != nil {
		return "", fmt.Errorf("cannot tell what the forge displays of it: %w", err)
	}
	var comments []string
	p := &page{comments: &comments, drawn: drawn}
	for _, n := range nodes {
		p.node(n)
	}
	text := d.plain(p.out.String())
	d.Comments += len(comments)
	d.Words += missingWords(html.UnescapeString(body), append(comments, text))
	return text, nil
}

// missingWords counts the words of whole that are in none of the parts.
func missingWords(whole string, parts []string) (missing int) {
	words := func(text string) []string {
		text, _ = withoutInvisible(text)
		return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	}
	left := map[string]int{}
	for _, word := range words(html.UnescapeString(strings.Join(parts, " "))) {
		left[word]++
	}
	for _, word := range words(whole) {
		if left[word]--; left[word] < 0 {
			missing++
		}
	}
	return missing
}

// escapedTag matches the tags that GitHub Flavored Markdown turns into text.
var escapedTag = lazy.Compile(`(?i)<(/?(?:title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)(?:[\s>]|/>))`)

// maxCells bounds the work of filling up a table's short rows.
const maxCells = 1 << 19

// parsePage leaves emphasis as it is written. That hides nothing, and __init__ stays a name.
func parsePage(source []byte) ([]*html.Node, error) {
	lines := bytes.Split(source, []byte("\n"))
	for _, line := range lines {
		if bytes.Count(line, []byte("|"))*len(lines) > maxCells {
			return nil, errors.New("it has too large a table")
		}
	}
	dispute := &disputeFinder{BlockParser: parser.NewHTMLBlockParser(), at: len(source)}
	document := parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
			parser.NewHTMLBlockParser(), parser.NewParagraphParser())...),
		parser.WithBlockParsers(util.Prioritized[parser.BlockParser](dispute, 0)),
		parser.WithInlineParsers(inOrder(
			parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(inOrder[parser.ParagraphTransformer](parser.LinkReferenceParagraphTransformer)...),
		parser.WithExtensions(extension.NewTableParser(), extension.NewFootnoteParser(), extension.NewLinkifyParser()),
	).Parse(source)
	if dispute.at < len(source) {
		return parsePage(source[:dispute.at])
	}
	var rendered bytes.Buffer
	renderer := render.New(render.WithUnsafe(), render.WithExtensions(extension.NewTableHTMLRenderer(), extension.NewFootnoteHTMLRenderer()))
	if err := renderer.Render(&rendered, source, document); err != nil {
		return nil, err
	}
	return html.ParseFragment(strings.NewReader(escapedTag.ReplaceAllString(rendered.String(), "&lt;$1")),
		&html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div})
}

// disputed matches the starts of blocks that GitHub's version of Markdown and the parser's read
// differently. There is no telling what is displayed after one.
var disputed = lazy.Compile(`^\s*(<![a-z]|(?i:</?(source|search|meta|textarea)\b|</(pre|script|style)\b|<(pre|script|style)/)|\[\^.*\]:(\s*\t| {4}))`)

// disputeFinder opens no block, and notes where the first disputed one starts.
type disputeFinder struct {
	parser.BlockParser
	at int
}

func (*disputeFinder) Trigger() []byte { return []byte("<[") }

func (f *disputeFinder) Open(_ ast.Node, reader text.Reader, _ parser.Context) (ast.Node, parser.State) {
	if line, segment := reader.PeekLine(); disputed.MatchString(string(line)) {
		f.at = min(f.at, segment.Start)
	}
	return nil, parser.NoChildren
}

// inOrder gives parsers the priorities among which the extensions expect to find them.
func inOrder[T any](parsers ...T) (all []util.PrioritizedValue[T]) {
	for i, p := range parsers {
		all = append(all, util.Prioritized(p, 100*(i+1)))
	}
	return all
}

// page writes the text of an HTML tree.
type page struct {
	out      strings.Builder
	comments *[]string
	drawn    []string
	// verbatim is set within code.
	verbatim bool
	// indent begins each line. Before the next word come so many breaks or else a space,
	// and then the markers of the blocks that it opens.
	indent, markers string
	breaks          int
	space           bool
}

// maxIndent keeps deep nesting from multiplying a text's size.
const maxIndent = 32

// concealing is TeX that can take text out of sight.
const concealing = `\\(?:[hv]?phantom|(?:text|page)?color|style|class|cssId|unicode|[lr]lap|m?kern|[hm]skip|hspace|smash|def|let|(?:re)?newcommand|href|toggle)\b`

var (
	concealedFormula = lazy.Compile(`\$\$[^$]*(?:%|` + concealing + `)[^$]*\$\$|\$[^$]*` + concealing + `[^$]*\$`)
	language         = lazy.Compile(`^[\w+#.-]{1,12}$`)
	webAddress       = lazy.Compile(`^https?://[!-~]{1,300}$`)
)

func (p *page) node(n *html.Node) {
	switch {
	case n.Type == html.CommentNode:
		*p.comments = append(*p.comments, n.Data)
	case n.Type == html.TextNode && p.verbatim:
		p.out.WriteString(n.Data)
	case n.Type == html.TextNode:
		p.text(concealedFormula.ReplaceAllString(n.Data, "[formula]"))
	case isHidden(n):
	case p.verbatim && n.DataAtom == atom.Br:
		p.out.WriteString("\n")
	case p.verbatim:
		p.children(n)
	default:
		p.element(n)
	}
}

// isHidden reports whether an element's content is removed by GitHub or left out by a browser.
func isHidden(n *html.Node) bool {
	switch n.Data {
	case "script", "style", "title", "textarea", "xmp", "iframe", "noembed", "noframes", "noscript", "plaintext", "svg", "math",
		"template", "rp", "picture", "video", "audio", "object", "canvas", "select", "datalist", "dialog":
		return true
	}
	return attribute(n, "role") == "doc-backlink" || slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" })
}

func attribute(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func (p *page) children(n *html.Node) {
	for child := range n.ChildNodes() {
		p.node(child)
	}
}

func (p *page) element(n *html.Node) {
	switch n.Data {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		p.block(n, 2, strings.Repeat("#", int(n.Data[1]-'0'))+" ", "")
	case "p", "div", "table", "dl", "details", "summary":
		p.block(n, 2, "", "")
	case "blockquote":
		p.block(n, 2, "> ", "> ")
	case "ul", "ol":
		p.list(n)
	case "dt", "dd", "li":
		p.block(n, 1, "", "")
	case "tr":
		p.row(n)
	case "br":
		p.breaks = max(p.breaks, 1)
	case "hr":
		p.paragraph("---")
	case "img":
		p.write("[image]")
	case "sup":
		p.around("^", p.inner(n, false), "")
	case "del", "s", "strike":
		p.around("~~", p.inner(n, false), "~~")
	case "a":
		p.link(n)
	case "code":
		p.code(n)
	case "pre":
		p.codeBlock(n)
	default:
		p.children(n)
	}
}

// block sets an element apart by so many breaks, with a marker before its first line and an
// indent before the others.
func (p *page) block(n *html.Node, breaks int, marker, indent string) {
	outer, pending, written := p.indent, p.markers, p.out.Len()
	if pending == "" {
		p.breaks = max(p.breaks, breaks)
		p.markers = outer
	}
	if len(outer) < maxIndent {
		p.markers, p.indent = p.markers+marker, outer+indent
	}
	p.children(n)
	if p.out.Len() == written {
		p.markers = pending
	}
	p.indent, p.breaks = outer, max(p.breaks, breaks)
}

func (p *page) list(n *html.Node) {
	if n.Parent == nil || n.Parent.Data != "li" {
		p.breaks = 2
		defer func() { p.breaks = 2 }()
	}
	number, _ := strconv.Atoi(cmp.Or(attribute(n, "start"), "1"))
	for item := range n.ChildNodes() {
		switch {
		case item.DataAtom != atom.Li || isHidden(item):
			p.node(item)
		case n.Data == "ul":
			p.block(item, 1, "- ", "  ")
		default:
			p.block(item, 1, strconv.Itoa(number)+". ", "   ")
			number++
		}
	}
}

func (p *page) row(n *html.Node) {
	line := "|"
	for cell := range n.ChildNodes() {
		if cell.Type == html.ElementNode && !isHidden(cell) {
			line += " " + p.inner(cell, false) + " |"
		}
	}
	p.write(line)
	p.breaks = 1
}

// link keeps the web address, which a browser shows for any text that the pointer can rest on.
func (p *page) link(n *html.Node) {
	text, address := p.inner(n, false), attribute(n, "href")
	seen, _ := withoutInvisible(text)
	isAddress := strings.HasPrefix(text, "www.") || strings.Contains(text, "://")
	if isAddress || strings.TrimSpace(seen) == "" || text == "[image]" || !webAddress.MatchString(address) {
		p.write(text)
		return
	}
	p.around("[", text, "]("+address+")")
}

func (p *page) code(n *html.Node) {
	text := p.inner(n, true)
	// Between dollar signs, it is a formula.
	if before := n.PrevSibling; before != nil && strings.HasSuffix(before.Data, "$") && concealedFormula.MatchString("$$"+text+"$$") {
		text = "[formula]"
	}
	mark := backticks(text, 1)
	if len(mark) > 1 {
		text = " " + text + " "
	}
	p.around(mark, text, mark)
}

func (p *page) codeBlock(n *html.Node) {
	text, name := strings.TrimSuffix(p.inner(n, true), "\n"), attribute(n, "lang")
	if code := n.FirstChild; code != nil && name == "" {
		name = strings.TrimPrefix(attribute(code, "class"), "language-")
	}
	switch kind := strings.ToLower(name); {
	case slices.Contains([]string{"mermaid", "geojson", "topojson", "stl"}, kind), slices.Contains(p.drawn, kind):
		p.paragraph("[drawing]")
	case kind == "math" && concealedFormula.MatchString("$$"+text+"$$"):
		p.paragraph("[formula]")
	case text != "":
		if !language.MatchString(name) {
			name = ""
		}
		mark := backticks(text, 3)
		p.paragraph(mark + name + "\n" + text + "\n" + mark)
	}
}

// backticks returns at least so many, and more than the text has in a row.
func backticks(text string, least int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// inner returns the text within an element.
func (p *page) inner(n *html.Node, verbatim bool) string {
	within := &page{comments: p.comments, drawn: p.drawn, verbatim: verbatim}
	within.children(n)
	return within.out.String()
}

// text joins runs of spaces, as a browser does. In an issue, a line's end is displayed.
func (p *page) text(text string) {
	for text != "" {
		end := strings.IndexAny(text, " \t\n")
		if end < 0 {
			end = len(text)
		}
		switch {
		case end > 0:
			p.write(text[:end])
		case text[0] == '\n':
			p.breaks = max(p.breaks, 1)
		default:
			p.space = true
		}
		text = text[max(end, 1):]
	}
}

func (p *page) paragraph(text string) {
	p.breaks = 2
	p.write(text)
	p.breaks = 2
}

func (p *page) around(before, text, after string) {
	if text != "" {
		p.write(before + text + after)
	}
}

func (p *page) write(text string) {
	switch {
	case text == "":
		return
	case p.out.Len() == 0:
		p.out.WriteString(p.markers)
	case p.breaks > 0:
		p.out.WriteString(strings.Repeat("\n", p.breaks) + cmp.Or(p.markers, p.indent))
	case p.space:
		p.out.WriteString(" ")
	}
	p.out.WriteString(strings.ReplaceAll(text, "\n", "\n"+p.indent))
	p.markers, p.breaks, p.space = "", 0, false
}

package cover

import (
	"encoding/xml"
	"path"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/sys/lazy"
)

// Parse reads lcov, Cobertura, JaCoCo or Go's profile, with the files named as the report has them.
// Anything else, and XML that is cut short, has no files.
func Parse(report string) Profile {
	switch report = strings.TrimSpace(strings.TrimPrefix(report, "\uFEFF")); {
	case strings.HasPrefix(report, "mode:"):
		return parseGo(report)
	case strings.HasPrefix(report, "<"):
		return parseXML(report)
	default:
		return parseLcov(report)
	}
}

var goBlock = lazy.Compile(`^(.+):(\d{1,7})\.\d+,(\d{1,7})\.\d+ (\d+) (\d+)$`)

// maxBlock bounds the lines of one block of statements.
const maxBlock = 10_000

func parseGo(report string) Profile {
	p := Profile{}
	for line := range strings.Lines(report) {
		if m := goBlock.FindStringSubmatch(strings.TrimSpace(line)); m != nil && m[4] != "0" {
			first, _ := strconv.Atoi(m[2]) // The pattern has seen to that.
			last, _ := strconv.Atoi(m[3])
			for n := first; n <= min(last, first+maxBlock); n++ {
				p.note(m[1], n, m[5] != "0")
			}
		}
	}
	return p
}

func parseLcov(report string) Profile {
	p, file := Profile{}, ""
	for line := range strings.Lines(report) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ":"); key {
		case "SF", "end_of_record":
			file = value
		case "DA":
			fields := strings.Split(value, ",")
			if n, err := strconv.Atoi(fields[0]); err == nil && file != "" && len(fields) > 1 {
				p.note(file, n, fields[1] != "0")
			}
		}
	}
	return p
}

func parseXML(report string) Profile {
	var document struct {
		Packages []xmlPackage `xml:"packages>package"` // Cobertura
		Direct   []xmlPackage `xml:"package"`          // JaCoCo
		Grouped  []xmlPackage `xml:"group>package"`
	}
	p := Profile{}
	if xml.Unmarshal([]byte(report), &document) != nil {
		return p
	}
	for _, pkg := range append(append(document.Packages, document.Direct...), document.Grouped...) {
		for _, class := range pkg.Classes {
			for _, line := range class.Lines {
				p.note(class.File, line.Number, line.Hits != "0")
			}
		}
		for _, file := range pkg.Files {
			for _, line := range file.Lines {
				p.note(path.Join(pkg.Name, file.Name), line.Number, line.Covered != "0")
			}
		}
	}
	return p
}

type xmlPackage struct {
	Name    string `xml:"name,attr"`
	Classes []struct {
		File  string `xml:"filename,attr"`
		Lines []struct {
			Number int    `xml:"number,attr"`
			Hits   string `xml:"hits,attr"`
		} `xml:"lines>line"`
	} `xml:"classes>class"`
	Files []struct {
		Name  string `xml:"name,attr"`
		Lines []struct {
			Number  int    `xml:"nr,attr"`
			Covered string `xml:"ci,attr"`
		} `xml:"line"`
	} `xml:"sourcefile"`
}

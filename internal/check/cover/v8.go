package cover

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
)

type v8Range struct {
	Start int `json:"startOffset"`
	End   int `json:"endOffset"`
	Count int `json:"count"`
}

// ParseV8 reads what one Node process wrote of the files in sources, which holds their texts by absolute
// path. V8 counts characters of the code that it ran, so a file that was compiled first is unmapped.
func ParseV8(report string, sources map[string]string) (p Profile, unmapped []string) {
	var document struct {
		Result []struct {
			URL       string `json:"url"`
			Functions []struct {
				Ranges []v8Range `json:"ranges"`
			} `json:"functions"`
		} `json:"result"`
	}
	p = Profile{}
	_ = json.Unmarshal([]byte(report), &document) // A broken report has no scripts.
	for _, script := range document.Result {
		file := script.URL
		if address, err := url.Parse(file); err == nil && address.Scheme == "file" {
			file = address.Path
		}
		text, wanted := sources[file]
		if !wanted {
			continue
		}
		var ranges []v8Range
		for _, function := range script.Functions {
			ranges = append(ranges, function.Ranges...)
		}
		slices.SortStableFunc(ranges, func(a, b v8Range) int { return (b.End - b.Start) - (a.End - a.Start) })
		if len(ranges) == 0 || ranges[0].Start != 0 || ranges[0].End != width(text) {
			unmapped = append(unmapped, file)
			continue
		}
		p.Add(file, linesOf(text, ranges))
	}
	return p, unmapped
}

func width(text string) int { return len(utf16.Encode([]rune(text))) }

// linesOf gives each line the count of the innermost range at its first character. The widest range comes first.
func linesOf(text string, ranges []v8Range) Lines {
	lines, number, offset := Lines{}, 0, 0
	for line := range strings.Lines(text) {
		number++
		code := strings.TrimLeft(line, " \t\r\n}")
		at := offset + len(line) - len(code)
		for _, r := range slices.Backward(ranges) {
			if code != "" && r.Start <= at && at < r.End {
				lines[number] = r.Count > 0
				break
			}
		}
		offset += width(line)
	}
	return lines
}

package page

import (
	"strings"
	"time"
	"unicode/utf8"
)

// maxWords bounds the comparison of two lines, which takes the square of it.
const maxWords = 200

// changedWords pairs the lines of each deletion with those that take their place, and returns
// for each line the parts that differ, as far as it gets by the deadline.
func changedWords(lines []line, deadline time.Time) [][]span {
	changes := make([][]span, len(lines))
	run := func(from int, kind lineKind) (n int) {
		for from+n < len(lines) && lines[from+n].kind == kind {
			n++
		}
		return n
	}
	for i := 0; i < len(lines); {
		gone := run(i, deleted)
		come := run(i+gone, added)
		for j := i; j < i+min(gone, come) && time.Now().Before(deadline); j++ {
			changes[j], changes[j+gone] = difference(lines[j].text, lines[j+gone].text)
		}
		i += max(gone+come, 1)
	}
	return changes
}

// difference is what lies outside the longest sequence of words that two lines share, or
// nothing if they have too little in common to be versions of one line.
func difference(before, after string) (inBefore, inAfter []span) {
	a, b := words(before), words(after)
	if max(len(a), len(b)) > maxWords {
		return nil, nil
	}
	// shared[i*width+j] is the length of that sequence in a[i:] and b[j:].
	width := len(b) + 1
	shared := make([]uint8, (len(a)+1)*width)
	for i := len(a) - 1; i >= 0; i-- {
		for j := len(b) - 1; j >= 0; j-- {
			if at := i*width + j; a[i] == b[j] {
				shared[at] = shared[at+width+1] + 1
			} else {
				shared[at] = max(shared[at+width], shared[at+1])
			}
		}
	}
	var i, j, atBefore, atAfter, common int
	for i < len(a) || j < len(b) {
		switch {
		case i < len(a) && j < len(b) && a[i] == b[j]:
			common += len(strings.TrimSpace(a[i]))
			atBefore, atAfter, i, j = atBefore+len(a[i]), atAfter+len(b[j]), i+1, j+1
		case j == len(b) || i < len(a) && shared[(i+1)*width+j] >= shared[i*width+j+1]:
			inBefore, atBefore, i = extend(inBefore, atBefore, len(a[i])), atBefore+len(a[i]), i+1
		default:
			inAfter, atAfter, j = extend(inAfter, atAfter, len(b[j])), atAfter+len(b[j]), j+1
		}
	}
	if 3*common < len(strings.TrimSpace(before)) {
		return nil, nil
	}
	return inBefore, inAfter
}

// extend adds a word, and joins it to the last if at most a space or a dot lies between them.
func extend(spans []span, at, size int) []span {
	if last := len(spans) - 1; last >= 0 && at-spans[last].end <= 1 {
		spans[last].end = at + size
		return spans
	}
	return append(spans, span{start: at, end: at + size})
}

// words cuts a line into names and single other characters. It stops once there are too many.
func words(text string) (all []string) {
	inName := func(c byte) bool {
		return c == '_' || c >= utf8.RuneSelf || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
	}
	for text != "" && len(all) <= maxWords {
		n := 1
		for n < len(text) && inName(text[0]) && inName(text[n]) {
			n++
		}
		all, text = append(all, text[:n]), text[n:]
	}
	return all
}

package mcp

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belay/belay/internal/task"
)

func FuzzPagesJoinToTheText(f *testing.F) {
	f.Add("one\ntwo\nthree", 5)
	f.Add("aé😀😀\n\n€€€€", 1)
	f.Add("\x80\x80\x80\x80\x80\n\x80\x80\x80\x80", 4)
	f.Add("", 0)
	f.Fuzz(func(t *testing.T, text string, limit int) {
		var whole string
		for offset, more := 0, true; more; {
			w := paging{Offset: offset, Limit: limit}.window()
			for chunk := range slices.Chunk([]byte(text), 3) {
				_, _ = w.Write(chunk)
			}
			page := w.page("text")
			part, _ := page["text"].(string)
			offset, more = page[nextOffset].(int)
			if more && part == "" || len(part) > w.size || utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Fatalf("a page is %q", part)
			}
			whole += part
		}
		if whole != text {
			t.Errorf("the pages join to %q", whole)
		}
	})
}

func TestALongStatusIsCutAndCanBeReadWhole(t *testing.T) {
	plan := strings.Repeat("A step of the plan.\n", 3000)
	status := task.Status{ID: "long", State: task.Waiting, Question: &task.Question{Plan: plan}}
	for seq := range 300 {
		status.Timeline = append(status.Timeline, task.Event{Seq: seq + 1, Text: "An event."})
	}
	document := short(status, maxResult)
	var got struct {
		task.Status
		Shortened []string
	}
	if err := json.Unmarshal([]byte(encode(document)), &got); err != nil {
		t.Fatal(err)
	}
	if len(encode(document)) > maxResult || got.State != task.Waiting || got.Seq() != 300 || !slices.Equal(got.Shortened, []string{"question.plan", "timeline"}) {
		t.Errorf("it is cut to %s", encode(document))
	}

	var whole string
	for offset, more := 0, true; more; {
		page, err := read(status, "question.plan", paging{Offset: offset})
		if err != nil {
			t.Fatal(err)
		}
		whole += page["value"].(string)
		offset, more = page[nextOffset].(int)
	}
	if whole != plan {
		t.Errorf("the pages have %d bytes of %d", len(whole), len(plan))
	}
	for _, field := range []string{"result", "timeline.300", "timeline.-1", "id.x", "."} {
		if _, err := read(status, field, paging{}); err == nil {
			t.Errorf("there is a field %q", field)
		}
	}
}

func TestAPageOfAListIsBoundedByCountAndSize(t *testing.T) {
	for _, c := range []struct {
		paging
		size, items int
		next        any
	}{
		{paging{}, 1, 20, 20},
		{paging{Offset: 40}, 1, 10, nil},
		{paging{Offset: 99}, 1, 0, nil},
		{paging{Limit: 1000}, 5000, 3, 3},
		{paging{Offset: 1}, 2 * maxResult, 1, 2},
	} {
		page := c.list("items", 50, func(int) any { return strings.Repeat("x", c.size) })
		if items := page["items"].([]any); len(items) != c.items || page[nextOffset] != c.next {
			t.Errorf("%+v: %d items, and then %v", c, len(items), page[nextOffset])
		}
	}
}

package mcp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Sizes in bytes of JSON: of a result, of an item that is read for itself, and of a task in a list.
const (
	maxResult = 16 << 10
	maxItem   = 4 << 10
	maxListed = 2 << 10
)

const (
	defaultItems = 20
	// nextOffset is in every page but the last.
	nextOffset = "next_offset"
)

// paging chooses a part of a list by items, or of a text by bytes.
type paging struct {
	Offset int `json:"offset,omitempty" jsonschema:"Where the page starts: the next_offset of the page before."`
	Limit  int `json:"limit,omitempty" jsonschema:"At most this many items of a list, or bytes of a text."`
}

// list returns a page of items under a key. It has at least one, if any is left.
func (p paging) list(key string, total int, item func(i int) any) object {
	items, size := []any{}, 0
	for i := p.Offset; i < total && len(items) < cmp.Or(p.Limit, defaultItems); i++ {
		next := item(i)
		size += len(encode(next))
		if size > maxResult && len(items) > 0 {
			break
		}
		items = append(items, next)
	}
	return newPage(key, items, p.Offset+len(items), total)
}

func newPage(key string, content any, end, total int) object {
	page := object{key: content, "total": total}
	if end < total {
		page[nextOffset] = end
	}
	return page
}

// window keeps one page of all that is written to it.
type window struct {
	offset, size, total int
	// kept has a byte more than the page, which shows whether that ends within a character.
	kept []byte
}

func (p paging) window() *window {
	return &window{offset: p.Offset, size: max(min(cmp.Or(p.Limit, maxResult), maxResult), utf8.UTFMax)}
}

func (w *window) Write(data []byte) (int, error) {
	wanted := data[min(max(w.offset-w.total, 0), len(data)):]
	w.kept = append(w.kept, wanted[:min(len(wanted), w.size+1-len(w.kept))]...)
	w.total += len(data)
	return len(data), nil
}

// page ends with a line if it can, and else with a character.
func (w *window) page(key string) object {
	end := len(w.kept)
	if end > w.size {
		end = cmp.Or(bytes.LastIndexByte(w.kept[:w.size], '\n')+1, w.size)
		for back := 1; back < utf8.UTFMax && w.kept[end-1] != '\n' && !utf8.RuneStart(w.kept[end]); back++ {
			end--
		}
	}
	return newPage(key, string(w.kept[:end]), w.offset+end, w.total)
}

// read returns a document in short, or a page of the field at a path such as "timeline.3.text".
func read(document any, field string, p paging) (object, error) {
	if field == "" && p != (paging{}) {
		return nil, errors.New("offset and limit page through one field; name it in field, as in timeline")
	}
	if field == "" {
		return short(document, maxResult), nil
	}
	value, err := find(toJSON(document), field)
	if err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case string:
		text := p.window()
		_, err := io.WriteString(text, value)
		return text.page("value"), err
	case []any:
		return p.list("value", len(value), func(i int) any { return shortAt(value[i], field+"."+strconv.Itoa(i), maxItem) }), nil
	default:
		return object{"value": shortAt(value, field, maxResult)}, nil
	}
}

func find(value any, path string) (any, error) {
	for name := range strings.SplitSeq(path, ".") {
		switch parent := value.(type) {
		case object:
			value = parent[name]
			if value == nil {
				return nil, fmt.Errorf("there is no field %q; in the place of %q there are %s", path, name, strings.Join(slices.Sorted(maps.Keys(parent)), ", "))
			}
		case []any:
			i, err := strconv.Atoi(name)
			if err != nil || i < 0 || i >= len(parent) {
				return nil, fmt.Errorf("there is no field %q; the list has %d items, counted from 0", path, len(parent))
			}
			value = parent[i]
		default:
			return nil, fmt.Errorf("there is no field %q; leave out its last part", path)
		}
	}
	return value, nil
}

package search

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"
)

// prose makes up text whose words are as unevenly used as a language's.
type prose struct{ ranks *rand.Zipf }

func newProse() prose { return prose{rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 8, 30000)} }

func (p prose) word() string {
	word := "z"
	for n := p.ranks.Uint64() + 1; n > 0; n /= 40 {
		word += string("bdfgkmpv"[n%8]) + string("aeiou"[n/8%5])
	}
	return word + "k"
}

func (p prose) text(words int) string {
	all := make([]string, words)
	for i := range all {
		all[i] = p.word()
	}
	return strings.Join(all, " ")
}

func (p prose) path() string { return "src/" + p.word() + "/" + p.word() + ".go" }

func (p prose) docs(n int) []Doc {
	docs := make([]Doc, n)
	for i := range docs {
		docs[i] = Doc{Key: fmt.Sprint(i), Title: p.text(7), Body: p.text(60), Paths: []string{p.path(), p.path()}, Payload: make([]byte, 800)}
		if i%10 == 0 {
			docs[i].Paths[1] = "src/" + p.word() + "/**"
		}
	}
	return docs
}

// cpuTime, unlike the clock, hardly depends on what else the machine does.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkSearch10000(b *testing.B) {
	p := newProse()
	docs := p.docs(10000)
	x := indexOf(b, docs...)
	for _, size := range []struct {
		name  string
		words int
	}{{"line", 5}, {"paragraph", 50}, {"100KB", 14000}} {
		b.Run(size.name, func(b *testing.B) {
			queries := make([]Query, 20)
			for i := range queries {
				queries[i] = Query{Text: docs[i].Title + " " + p.text(size.words), Paths: docs[i].Paths[:1]}
			}
			start := cpuTime(b)
			for i := 0; b.Loop(); i++ {
				if len(must(x.Search(b.Context(), queries[i%len(queries)]))) == 0 {
					b.Fatal("found nothing")
				}
			}
			b.ReportMetric((cpuTime(b)-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

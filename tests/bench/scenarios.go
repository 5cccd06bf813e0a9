package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// bench is one run of the command.
type bench struct {
	options
	dir string
	out io.Writer
}

type scenario struct {
	name string
	run  func(context.Context, bench) error
}

var scenarios = []scenario{
	{"clean", clean}, {"cold", cold}, {"status", status}, {"home", homePage}, {"swarm", swarm}, {"rounds", rounds}, {"files", files}, {"setup", setUp},
	{"idle", idle}, {"tokens", tokens}, {"verify", verify}, {"mutants", mutants},
}

func pick[T any](b bench, full, small T) T {
	if b.small {
		return small
	}
	return full
}

func (b bench) row(label, format string, args ...any) {
	fmt.Fprintf(b.out, "%-32s %s\n", label, fmt.Sprintf(format, args...))
}

// verdict compares the binary under test, whose cost is the last, with the other, if there is one.
func (b bench) verdict(costs []cost) {
	if b.against == "" {
		return
	}
	other, ours := costs[len(costs)-2], costs[len(costs)-1]
	word := "faster"
	if ours.took > other.took {
		word = "SLOWER"
	}
	b.row("", "against %s: Belay is %s, %.2f times as long", other, word, ours.took.Seconds()/other.took.Seconds())
}

// compare reports the costs of the floor and of each binary.
func (b bench) compare(label string, costs []cost) {
	floor, belay := costs[0], costs[len(costs)-1]
	b.row(label, "floor %s; Belay %s; %.2f times, %+.3f s",
		floor, belay, belay.took.Seconds()/floor.took.Seconds(), (belay.took - floor.took).Seconds())
	b.verdict(costs)
}

func (b bench) compareInTurn(ctx context.Context, label string, w workload, laps int) error {
	return b.withFixture(ctx, w, func(f *fixture) error {
		costs, err := f.timeInTurn(ctx, pick(b, laps, 1))
		if err == nil {
			b.compare(label, costs)
		}
		return err
	})
}

func clean(ctx context.Context, b bench) error {
	return errors.Join(b.compareInTurn(ctx, "clean, go test", tested, 15), b.compareInTurn(ctx, "clean, instant check", bare, 15))
}

func rounds(ctx context.Context, b bench) (err error) {
	for _, n := range pick(b, []int{1, 10, 100}, []int{2}) {
		w := bare
		w.rounds = n
		err = errors.Join(err, b.compareInTurn(ctx, fmt.Sprintf("%d rounds", n), w, 3))
	}
	return err
}

func files(ctx context.Context, b bench) (err error) {
	for _, n := range pick(b, []int{1000, 10_000, 100_000}, []int{200}) {
		w := bare
		w.files = n
		err = errors.Join(err, b.compareInTurn(ctx, fmt.Sprintf("%d files", n), w, 3))
	}
	return err
}

// cold times a task in a new home, the next one, and one after belay stop.
func cold(ctx context.Context, b bench) error {
	var fresh, warm, stopped [][]cost
	for range pick(b, 5, 1) {
		err := b.withFixture(ctx, bare, func(f *fixture) error {
			task := func(h home) (cost, error) { return h.task(ctx, f.nextID()) }
			first, errFirst := f.eachHome(task)
			second, errSecond := f.eachHome(task)
			_, errStop := f.eachHome(func(h home) (cost, error) { return h.run(ctx, "stop") })
			third, errThird := f.eachHome(task)
			fresh, warm, stopped = append(fresh, first), append(warm, second), append(stopped, third)
			return errors.Join(errFirst, errSecond, errStop, errThird)
		})
		if err != nil {
			return err
		}
	}
	report := func(label string, costs []cost) {
		ours := len(costs) - 1
		b.row(label, "%s; %+.3f s", costs[ours], (costs[ours].took - medians(warm)[ours].took).Seconds())
		b.verdict(costs)
	}
	report("cold, new home", medians(fresh))
	report("cold, after belay stop", medians(stopped))
	return nil
}

// idle watches services that have run a task and have had time to settle.
func idle(ctx context.Context, b bench) error {
	return b.withFixture(ctx, bare, func(f *fixture) error {
		window := pick(b, time.Minute, 10*time.Millisecond)
		if _, err := f.eachHome(func(h home) (cost, error) { return h.task(ctx, f.nextID()) }); err != nil {
			return err
		}
		pause(ctx, window/2)
		costs := make([]cost, len(f.homes))
		for i, h := range f.homes {
			costs[i].took = h.service().processor
		}
		pause(ctx, window)
		var after footprint
		for i, h := range f.homes {
			after = h.service()
			costs[i] = cost{took: after.processor - costs[i].took, memory: after.resident}
		}
		b.row("idle", "%s resident, %s of it private; %.2f%% of a core",
			after.resident, after.own, 100*costs[len(costs)-1].took.Seconds()/window.Seconds())
		b.verdict(costs)
		return ctx.Err()
	})
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

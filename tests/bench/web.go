package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"time"
)

// homePage times the home page of belay web in turn with belay status, in a home full of ended tasks.
func homePage(ctx context.Context, b bench) error {
	return b.withFixture(ctx, bare, func(f *fixture) error {
		h := f.homes[len(f.homes)-1] // another binary may have no page
		if _, err := h.task(ctx, "first-task"); err != nil {
			return err
		}
		if err := h.copyRecord("first-task", pick(b, 10_000, 10)-1); err != nil {
			return err
		}
		get, err := h.openPage(ctx)
		if err != nil {
			return err
		}
		var laps [][]cost
		for range pick(b, 11, 1) {
			status, errStatus := h.run(ctx, "status")
			page, errPage := get("")
			poll, errPoll := get("live?path=/")
			if err := errors.Join(errStatus, errPage, errPoll); err != nil {
				return err
			}
			laps = append(laps, []cost{status, page, poll})
		}
		costs := medians(laps)
		b.row("home page", "%.3f s, to %.3f s for status; a poll takes %.3f s", costs[1].took.Seconds(), costs[0].took.Seconds(), costs[2].took.Seconds())
		return nil
	})
}

// openPage signs in, and returns what times a request for an address below the home page's.
func (h home) openPage(ctx context.Context) (get func(string) (cost, error), err error) {
	if _, err := h.time(ctx, []string{"BELAY_HOME=" + h.path(h.name)}, "sh", "-c", `"$0" web >"$1"`, h.binary, h.path("link")); err != nil {
		return nil, err
	}
	link, err := os.ReadFile(h.path("link"))
	if err != nil {
		return nil, err
	}
	root, key, _ := strings.Cut(strings.TrimSpace(string(link)), "?")
	jar, _ := cookiejar.New(nil) // it fails for no options
	browser := http.Client{Jar: jar, Timeout: time.Minute}
	get = func(rest string) (cost, error) {
		start := time.Now()
		response, err := browser.Get(root + rest)
		if err != nil {
			return cost{}, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return cost{}, fmt.Errorf("the page answered %s", response.Status)
		}
		_, err = io.Copy(io.Discard, response.Body)
		return cost{took: time.Since(start)}, err
	}
	_, err = get("?" + key)
	return get, err
}

package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// Positions in /proc/PID/stat, counted from the field after the name.
const (
	statState   = 0
	statParent  = 1
	statSession = 3
	statStarted = 19
)

func processes() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var table []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		fields, alive := stat(pid)
		if !alive {
			continue
		}
		p := process{identity: identity{pid: pid}}
		p.parent, _ = strconv.Atoi(fields[statParent])
		p.session, _ = strconv.Atoi(fields[statSession])
		p.started, _ = strconv.ParseInt(fields[statStarted], 10, 64)
		table = append(table, p)
	}
	return table, nil
}

func stat(pid int) (fields []string, alive bool) {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name is in parentheses, and may itself hold spaces and parentheses.
	fields = strings.Fields(string(line[bytes.LastIndexByte(line, ')')+1:]))
	return fields, err == nil && len(fields) > statStarted && fields[statState] != "Z"
}

// environment returns what a process was started with, or nil if it is hidden.
// In the middle of exec it reads as empty, so a busy process is asked again.
func environment(pid int) Env {
	const attempts = 50
	busy := true
	for range attempts {
		block, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if len(block) > 0 {
			return strings.Split(string(block), "\x00")
		}
		if err != nil || !busy {
			break
		}
		fields, alive := stat(pid)
		if busy = alive && strings.ContainsAny(fields[statState], "RD"); busy {
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

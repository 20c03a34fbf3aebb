package python

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
)

// The causes with which the watchdog ends a probe.
var (
	errHung    = errors.New("no answer")
	errStarved = errors.New("no time to answer")
)

// maxWaits is how many times its patience a probe gets on a machine that is too busy to run it.
const maxWaits = 9

// watchdog ends a probe that has fallen silent. Silence alone does not show a fault: on a busy machine a sound
// interpreter waits for the processor or the disk. So it asks the kernel what the probe is doing first.
type watchdog struct {
	patience time.Duration
	// started receives the probe's process ID, and heard a value for each line that it writes.
	started chan int
	heard   chan struct{}
}

func newWatchdog(patience time.Duration) watchdog {
	return watchdog{patience, make(chan int, 1), make(chan struct{}, 1)}
}

// watch returns when the context ends, or with the cause for which to end the probe.
func (w watchdog) watch(ctx context.Context) error {
	for session, waits := 0, 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case session = <-w.started:
		case <-w.heard:
			waits = 0
		case <-time.After(w.patience):
			if session != 0 && !starved(ctx, session, w.patience) {
				return errHung
			}
			if waits++; waits == maxWaits {
				return errStarved
			}
		}
	}
}

func (w watchdog) hear() {
	select {
	case w.heard <- struct{}{}:
	default:
	}
}

// starved reports whether a process of the session is ready to run or waits for the disk, while the session has had
// less of the processor than the patience allows. One that sleeps, or that has spun for so long, is hung.
func starved(ctx context.Context, session int, patience time.Duration) bool {
	// These indexes count from the field after the process's name. See proc_pid_stat(5).
	const stateField, sessionField, userField, systemField, tick = 0, 3, 11, 12, 10 * time.Millisecond
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	if len(files) == 0 {
		// FreeBSD has no such files.
		state, _ := host.New("").Query(ctx, "ps", "-o", "state=", "-p", strconv.Itoa(session))
		return strings.HasPrefix(state, "R") || strings.HasPrefix(state, "D")
	}
	var used time.Duration
	waiting := false
	for _, file := range files {
		data, _ := os.ReadFile(file)
		fields := strings.Fields(string(data[strings.LastIndex(string(data), ")")+1:]))
		if len(fields) <= systemField || fields[sessionField] != strconv.Itoa(session) {
			continue
		}
		waiting = waiting || fields[stateField] == "R" || fields[stateField] == "D"
		for _, field := range fields[userField : systemField+1] {
			ticks, _ := strconv.Atoi(field)
			used += time.Duration(ticks) * tick
		}
	}
	return waiting && used < patience
}

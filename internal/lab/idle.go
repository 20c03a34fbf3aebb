package lab

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// AwaitIdle waits until the root's processes have stopped computing, or until the limit has passed.
// A daemon that has just started has then done all that it can without a timer or a peer. A process
// that only waits for a core counts as computing, so the answer does not depend on the host's load.
func (r *Root) AwaitIdle(limit time.Duration) {
	// Idle daemons wake now and then, so one busy sample only sets the count back a little.
	const needed, setback = 12, 4
	quiet, used := 0, r.processorTime()
	for deadline := time.Now().Add(limit); quiet < needed && time.Now().Before(deadline); time.Sleep(40 * time.Millisecond) {
		// Looking at every process costs much more than reading one counter, and is needed only when the counter has hardly moved.
		before := used
		if used = r.processorTime(); used-before > 10*time.Millisecond || r.computing() {
			quiet = max(0, quiet-setback)
		} else {
			quiet++
		}
	}
}

// processorTime returns how long all of the root's processes have computed so far.
func (r *Root) processorTime() time.Duration {
	var microseconds time.Duration
	stat, _ := os.ReadFile(filepath.Join(r.cgroup, "cpu.stat"))
	_, _ = fmt.Sscanf(string(stat), "usage_usec %d", &microseconds)
	return microseconds * time.Microsecond
}

func (r *Root) computing() (busy bool) {
	_ = filepath.WalkDir(r.cgroup, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // A unit's cgroup may go while we look.
		}
		pids, _ := os.ReadFile(filepath.Join(path, "cgroup.procs"))
		for pid := range strings.FieldsSeq(string(pids)) {
			stat, _ := os.ReadFile("/proc/" + pid + "/stat")
			state := stat[bytes.LastIndexByte(stat, ')')+1:]
			if bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D")) {
				busy = true
				return fs.SkipAll
			}
		}
		return nil
	})
	return busy
}

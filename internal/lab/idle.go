package lab

import (
	"bytes"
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
	quiet := 0
	for deadline := time.Now().Add(limit); quiet < needed && time.Now().Before(deadline); time.Sleep(40 * time.Millisecond) {
		if r.computing() {
			quiet = max(0, quiet-setback)
		} else {
			quiet++
		}
	}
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

package detach

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
)

const (
	// answerPatience is how long a job may take to send its answer. A state run may go on for much longer, and a minion
	// that runs its jobs in threads has no process that ends.
	answerPatience = 15 * time.Second
	// answerDelay is the wait where the job's process is not known.
	answerDelay = 3 * time.Second
)

// Worker is the process that does a caller's work.
type Worker struct {
	// Args are the arguments to run.
	Args []string

	job int
	// reports leads to the caller. It is nil once the caller has its exit status.
	reports *os.File
}

// AsWorker returns nil unless this process was started as a worker.
func AsWorker() *Worker {
	var o order
	if json.Unmarshal([]byte(os.Getenv(orderVariable)), &o) != nil {
		return nil
	}
	_ = os.Unsetenv(orderVariable)
	syscall.CloseOnExec(reportFD)
	w := &Worker{Args: o.Args, job: o.Job, reports: os.NewFile(reportFD, "reports")}
	_, _ = fmt.Fprintln(w.reports, os.Getpid())
	return w
}

// Report gives the caller its exit status, unless it has one already.
func (w *Worker) Report(status int) {
	if w.reports != nil {
		_, _ = fmt.Fprintln(w.reports, status)
		_ = w.reports.Close()
		w.reports = nil
	}
}

// ReleaseCaller ends the caller with success, while the worker goes on. It returns once the job that started the caller
// has had time to send its answer, which it cannot do after its minion has been stopped.
func (w *Worker) ReleaseCaller(ctx context.Context) {
	// Salt reads a command's output until every process has closed it.
	if null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		for _, fd := range []int{syscall.Stdin, syscall.Stdout, syscall.Stderr} {
			_ = unix.Dup2(int(null.Fd()), fd)
		}
		_ = null.Close()
	}
	w.Report(0)
	var patience time.Duration
	switch {
	case w.job == unknownJob:
		patience = answerDelay
	case w.job != 0:
		patience = answerPatience
	}
	jobLives := func() bool { return w.job == unknownJob || isAlive(ctx, host.New(""), w.job) }
	for end := time.Now().Add(patience); ctx.Err() == nil && time.Now().Before(end) && jobLives(); {
		time.Sleep(100 * time.Millisecond)
	}
}

package ui

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"charm.land/bubbles/v2/progress"
	"charm.land/lipgloss/v2"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/plan"
)

// Work changes the machine and reports how far it is. When its context ends, it
// stops at the next safe point.
type Work func(ctx context.Context, observe func(plan.Event)) error

// Job is Work that runs in its own goroutine. The screen polls the job's state and the job never waits for the screen,
// so a frozen or lost terminal cannot hold it up.
type Job struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	done chan struct{}
	err  error

	mu    sync.Mutex
	state JobState
	key   keyFilter
}

// JobState is how far a job has come.
type JobState struct {
	Steps []plan.StepResult
	// Notices holds what the user was told, by step. Those from before the first are under -1.
	Notices map[int][]string
	// Output holds the last lines that the job's commands wrote. The last Fresh of them come from the step that is
	// running.
	Output []string
	Fresh  int
	// Bytes and Total describe the running step's download.
	Bytes, Total int64
	// Stopping is set once the job was asked to stop, and Finished once it has returned.
	Stopping, Finished bool
}

// StartJob starts work on the steps of a previewed plan.
func StartJob(ctx context.Context, steps []plan.StepResult, work Work) *Job {
	j := &Job{done: make(chan struct{}), state: JobState{Steps: Clean(steps), Notices: map[int][]string{}}}
	j.ctx, j.stop = context.WithCancelCause(ctx)
	go func() {
		defer close(j.done)
		j.err = guard(func() error { return work(j.ctx, j.observe) })
	}()
	return j
}

// guard turns a panic into an error. A panic in the job's goroutine would otherwise end the program with the terminal
// still in raw mode.
func guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("this is a bug in saltup: panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

func (j *Job) observe(e plan.Event) {
	const keptLines = 500
	j.mu.Lock()
	defer j.mu.Unlock()
	s := &j.state
	switch {
	case e.Status != "" && e.Step >= 0 && e.Step < len(s.Steps):
		s.Steps[e.Step].Status, s.Fresh, s.Bytes, s.Total = e.Status, 0, 0, 0
	case e.Notice != "":
		s.Notices[e.Step] = append(s.Notices[e.Step], Clean(e.Notice))
	case e.Line != "" && !j.key.hides(e.Line):
		s.Output = append(s.Output[max(len(s.Output)-keptLines+1, 0):], Clean(e.Line))
		s.Fresh++
	case e.Done > 0:
		s.Bytes, s.Total = e.Done, e.Total
	}
}

var errCtrlC = errors.New("by Ctrl-C")

// Stop asks the work to end at its next safe point.
func (j *Job) Stop() { j.stop(errCtrlC) }

// Wait returns the work's error once it has ended.
func (j *Job) Wait() error {
	<-j.done
	return j.err
}

// State returns a copy of how far the job has come.
func (j *Job) State() JobState {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := j.state
	s.Steps, s.Output, s.Notices = slices.Clone(s.Steps), slices.Clone(s.Output), Clean(s.Notices)
	s.Stopping = j.ctx.Err() != nil
	select {
	case <-j.done:
		s.Finished = true
		for i, step := range s.Steps {
			if step.Status == plan.Planned {
				s.Steps[i].Status = plan.Skipped
			}
		}
	default:
	}
	return s
}

// SoFar leaves out the steps that are still to come.
func (s JobState) SoFar() JobState {
	for n := len(s.Steps); n > 0 && (s.Steps[n-1].Status == plan.Planned || s.Steps[n-1].Status == plan.Unchanged); n-- {
		s.Steps = s.Steps[:n-1]
	}
	return s
}

// Job shows how a job that ran on another screen ended.
func (t Terminal) Job(s JobState, result plan.Result) {
	p := t.page()
	p.Job(s, 0)
	p.Aftermath(result)
	p.Gap()
	t.tell(p)
}

// Aftermath shows what a run set aside, and what it could not put back.
func (t Terminal) Aftermath(result plan.Result) { t.Job(JobState{}, result) }

// Aftermath adds what a run set aside, and what it could not put back.
func (p *Page) Aftermath(result plan.Result) {
	p.notices(Clean(result.Kept))
	p.notUndone(result.NotUndone)
}

// Job adds a job's steps, each with its mark, its notices and its download.
func (p *Page) Job(s JobState, frame int) {
	p.notices(s.Notices[-1])
	for i, step := range s.Steps {
		p.step(step, frame)
		p.notices(s.Notices[i])
		if step.Status == plan.Running && s.Bytes > 0 {
			p.Lines = append(p.Lines, "  "+p.download(s.Bytes, s.Total))
		}
	}
}

func (p *Page) step(step plan.StepResult, frame int) {
	mark := p.Mark(stepTone(step.Status)) + " "
	switch step.Status {
	case plan.Running:
		p.Prose(p.Spinner(frame)+" ", Strong, step.Title)
	case plan.Done:
		p.Prose(mark, Normal, step.Title)
	case plan.Planned:
		p.Prose(mark, Muted, step.Title)
	case plan.Unchanged:
		p.Prose(mark, Muted, step.Title+" (already done)")
	default:
		p.Prose(mark, Normal, fmt.Sprintf("%s (%s)", step.Title, step.Status))
	}
}

func (p *Page) notices(notices []string) {
	for _, notice := range notices {
		// A notice is not wrapped, because it may hold a command, such as the one that brings a backup back.
		p.Verbatim("  ", Normal, notice)
	}
}

func (p *Page) download(done, total int64) string {
	if total <= 0 {
		return fetch.Bytes(done)
	}
	figures := fmt.Sprintf(" %3d%%  %s of %s", min(done*100/total, 100), fetch.Bytes(done), fetch.Bytes(total))
	bar := progress.New(progress.WithoutPercentage(), progress.WithWidth(min(max(p.Width-32, 5), 40)),
		progress.WithFillCharacters([]rune(p.Pick("█", "#"))[0], []rune(p.Pick("░", "."))[0]))
	bar.FullColor, bar.EmptyColor = lipgloss.NoColor{}, lipgloss.NoColor{}
	return p.Paint(Accent, bar.ViewAs(float64(done)/float64(total))) + p.Paint(Muted, figures)
}

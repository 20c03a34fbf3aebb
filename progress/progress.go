// Package progress holds what a plan reports: the events while it runs, and the
// result of a preview or a run. The packages installers and doctor give these
// types and constants the same names, so a caller need not import this one.
package progress

// Status says how far a step has come.
type Status string

// The statuses of a step.
const (
	// Planned is a step that a preview expects to run.
	Planned Status = "planned"
	// Running is a step that has begun.
	Running Status = "running"
	// Done is a step that has run and succeeded.
	Done Status = "done"
	// Unchanged is a step that had nothing to do.
	Unchanged Status = "unchanged"
	// Failed is the step that ended the run with an error.
	Failed Status = "failed"
	// Undone is a step that succeeded, and was taken back because a later one failed.
	Undone Status = "undone"
	// Skipped is a step that the run did not reach.
	Skipped Status = "skipped"
)

// StepResult is a step as it is shown, with its secrets removed.
type StepResult struct {
	Title  string `json:"title"`
	Status Status `json:"status"`
	// Commands are what the step runs, quoted for a shell.
	Commands []string `json:"commands,omitempty"`
	// Details are further lines to show, such as the files that the step removes.
	Details []string `json:"details,omitempty"`
	// Irreversible marks a step that a later failure cannot undo.
	Irreversible bool `json:"irreversible,omitempty"`
}

// Result is what a run did or, for a preview, what it would do.
type Result struct {
	// Changed is whether the machine is, or would be, left other than it was.
	Changed bool
	Steps   []StepResult
	// NotUndone says what a failed run could not put back.
	NotUndone []string
	// Kept says where the run has put files that it replaced and that saltup had not made.
	Kept []string
}

// Event reports the progress of a run. Exactly one of Status, Notice, Line and Done is set.
type Event struct {
	// Step is an index into the plan's steps, or -1 before the first.
	Step   int
	Status Status
	// Notice is for the user to read, such as what the step is waiting for.
	Notice string
	// Line is output of a command.
	Line string
	// Done and Total count the bytes of a download. Total is 0 or less when unknown.
	Done, Total int64
}

// Package check holds what all of the doctor's checks share: the form of a check, a finding with its repair, the machine
// under examination, and the rules for running code and changing files on it safely.
package check

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/saltup/saltup/finding"
)

// Check is one question about the machine. Checks run side by side, so whatever they share must be safe for that.
type Check struct {
	ID, Title string
	// Applies reports whether the check has anything to examine. It may read files, so it is asked only of the checks that
	// the caller wants. A check without it always applies.
	Applies func() bool
	// ProvesImports marks the checks that also run when the caller only wants proof that the program imports.
	ProvesImports bool
	// Run may return issues and an error together. The error is a Skip, an *InputError that ends the diagnosis, or the
	// reason that the check failed.
	Run func(context.Context) ([]Issue, error)
}

// Issue is a finding together with the means to repair it. The report sets Fixable from Repair.
type Issue struct {
	finding.Finding
	Repair Repair
	// Symptom marks an issue that says only that something does not work. It follows the other issues of its severity,
	// one of which may be its cause.
	Symptom bool
	// ByUser marks a repair that runs wholly as the ordinary user whose files it changes.
	ByUser bool
}

// Skip is the reason that a check did not run, such as "needs root to read /etc/shadow".
type Skip string

func (s Skip) Error() string { return string(s) }

// IsSkip reports whether an error is a Skip.
func IsSkip(err error) bool {
	_, skipped := errors.AsType[Skip](err)
	return skipped
}

// InputError is an option that cannot be examined. Package doctor turns it into its public error of the same name.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }

// BadInput returns an *InputError. Its text names an option as the library does, such as Options.Python.
func BadInput(format string, args ...any) error { return &InputError{fmt.Errorf(format, args...)} }

// Guard runs a check, and turns a panic into an error, so that a bug in one check does not cost the answers of the
// others.
func Guard(run func() ([]Issue, error)) (issues []Issue, err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			issues, err = nil, fmt.Errorf("a bug in saltup: %v", panicked)
		}
	}()
	return run()
}

// Memo computes one value for each key. A second caller waits for the first, so what is slow to learn is learnt once.
type Memo[V any] struct{ values sync.Map }

// Get returns the value for a key, and calls compute if nobody has yet.
func (m *Memo[V]) Get(key string, compute func() V) V {
	once, _ := m.values.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() V)()
}

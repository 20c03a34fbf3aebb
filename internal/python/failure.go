package python

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

// The types of a Failure that is not an exception.
const (
	// Crashed is an interpreter that a signal killed.
	Crashed = "Crash"
	// Exited is an interpreter that a module ended without raising an exception.
	Exited = "Exit"
)

// Failure is why an import failed: usually an exception.
type Failure struct {
	// Type is empty when Salt's loader gave only a reason.
	Type    string `json:"type"`
	Message string `json:"message"`
	// Name is the module that an ImportError names, which is not always the one at fault.
	Name string `json:"name"`
	// Path is the file that the exception names.
	Path string `json:"path"`
	// Bytecode is the .pyc that Python could not read, if that is the failure.
	Bytecode string `json:"bytecode"`
	// Frames are the lines of the traceback, with the innermost last.
	Frames []Frame `json:"frames"`
	// Cause is the exception that was being handled when this one was raised.
	Cause *Failure `json:"cause"`
	// Output is what a dying interpreter wrote last.
	Output []string `json:"-"`
}

// Frame is a line of a traceback.
type Frame struct {
	File string `json:"file"`
	Line int    `json:"line"`
	In   string `json:"in"`
}

// String returns the last line of the traceback.
func (f *Failure) String() string {
	message := strings.Join(text.Lines(f.Message), " ")
	if f.Type == "" || f.Type == Crashed || f.Type == Exited {
		return message
	}
	return strings.TrimSuffix(f.Type+": "+message, ": ")
}

// IsBadSource reports whether the failure is how Python refuses to compile a file. Before 3.12, a NUL in the source
// raises a ValueError or a TypeError.
func (f *Failure) IsBadSource() bool {
	return slices.Contains([]string{"SyntaxError", "IndentationError", "TabError"}, f.Type) || f.MetNULs()
}

// MetNULs reports whether Python refused a file of source for the NUL bytes in it. It does not say which file.
func (f *Failure) MetNULs() bool { return strings.Contains(f.Message, "null bytes") }

// IsNative reports whether the interpreter crashed, or the dynamic linker refused a file.
func (f *Failure) IsNative() bool { return f.Type == Crashed || cause.OfLinker(f.Message).FromLinker() }

// Lacking returns the dotted name of the module, or of the name in a module, that was not found, or "".
func (f *Failure) Lacking() string {
	if c := f.lacks(); c.Module != "" {
		return c.Lacking()
	}
	return ""
}

// Chain returns the failure, then its causes.
func (f *Failure) Chain() []*Failure {
	var chain []*Failure
	for ; f != nil; f = f.Cause {
		chain = append(chain, f)
	}
	return chain
}

// Exception returns the failure as evidence for package cause, with the line of code of each of its last frames.
// importing is the module whose import was asked for.
func (f *Failure) Exception(h *host.Host, importing string) cause.Exception {
	e := cause.Exception{Type: f.Type, Message: f.Message, Importing: importing}
	for _, frame := range f.Frames[max(0, len(f.Frames)-shownFrames):] {
		e.Frames = append(e.Frames, cause.Frame{File: frame.File, Function: frame.In, Source: frame.Source(h)})
	}
	return e
}

// Missing returns the module that was not found, or "". Python 2 names only the part of a dotted name that it did not
// find.
func (f *Failure) Missing() string {
	if c := f.lacks(); c.LacksModule() && strings.HasSuffix(f.Type, "Error") {
		return c.Module
	}
	return ""
}

// Incomplete returns the module that was found, but lacks a name that was asked of it, or "".
func (f *Failure) Incomplete() string {
	if c := f.lacks(); c.Name != "" {
		return c.Module
	}
	return ""
}

func (f *Failure) lacks() cause.Cause {
	return cause.Of(cause.Exception{Type: f.Type, Message: f.Message}, cause.Context{})
}

// Files returns the file of each frame in the chain. The original exception comes first, and within each exception the
// innermost frame comes first.
func (f *Failure) Files() []string {
	var files []string
	for _, failure := range slices.Backward(f.Chain()) {
		// A file that does not compile has no frame of its own, so the exception's path stands in for one.
		if strings.HasSuffix(failure.Path, ".py") && failure.Name == "" {
			files = append(files, failure.Path)
		}
		for _, frame := range slices.Backward(failure.Frames) {
			files = append(files, frame.File)
		}
	}
	return files
}

// shownFrames is how many of the innermost frames a traceback shows.
const shownFrames = 6

// Traceback returns the exception on the first line, then where it was raised,
// with the source of each frame.
func (f *Failure) Traceback(h *host.Host) []string {
	var lines []string
	for i, failure := range f.Chain() {
		if i == 0 {
			lines = append(lines, failure.String())
		} else {
			lines = append(lines, "after "+failure.String())
		}
		for _, frame := range failure.Frames[max(0, len(failure.Frames)-shownFrames):] {
			lines = append(lines, fmt.Sprintf("  File %q, line %d, in %s", frame.File, frame.Line, frame.In))
			if source := frame.Source(h); source != "" {
				lines = append(lines, "    "+source)
			}
		}
	}
	return append(lines, f.Output...)
}

// Source returns the frame's line of code, or "".
func (f Frame) Source(h *host.Host) string {
	lines := strings.Split(h.ReadText(f.File), "\n")
	if f.Line < 1 || f.Line > len(lines) || len(lines[f.Line-1]) > 200 {
		return ""
	}
	return strings.TrimSpace(lines[f.Line-1])
}

func lastWords(result host.Result) []string {
	return text.Tail(result.Stderr[max(0, len(result.Stderr)-4096):], 12)
}

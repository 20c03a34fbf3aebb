// Package logs turns the lines of a log into evidence and typed causes. It knows the format of Salt's log lines
// (line.go), takes tracebacks apart (traceback.go), and matches the messages in rules/*.yaml (rules.go).
//
// The package is pure: it reads no file and runs nothing. It takes lines as a program wrote them, so the caller decodes
// them first. ReadDaemon serves the doctor, which has a daemon's own log. Package explain has a log
// of any length and from any program, and uses a Scanner. Because all of them start here, they read a message in one way.
package logs

import (
	"iter"
	"regexp"
	"strings"
)

// Line is one line of a log, with what was recognised in it.
type Line struct {
	Text string
	// Number counts from 1. Where a traceback was joined into one line, each of its parts has a number.
	Number int
	// FrameFile is the file that the line names, if the line is a frame of a traceback. No rule is tried on a frame.
	FrameFile string
	// Traceback is set on the line that ends one.
	Traceback *Traceback
	// Faults are the matches of rules about a fault, in the order of their ranks. Notes are the other matches.
	Faults, Notes []Match
}

// Scanner reads a log line by line. Its memory does not grow with the log.
type Scanner struct {
	book       *Rulebook
	notes      Notes
	tracebacks tracebackReader
	previous   Line
}

// NewScanner returns a scanner that enters each note that it makes in notes.
func NewScanner(notes Notes) *Scanner { return &Scanner{book: Builtin(), notes: notes} }

// Scan takes the next line of the log. It yields one Line, or several if a traceback was joined into that line.
func (s *Scanner) Scan(text string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for _, part := range splitFrames(text) {
			if s.previous = s.recognise(part); !yield(s.previous) {
				return
			}
		}
	}
}

// namesOnly matches code that only names an exception or a module, and so reports no fault.
var namesOnly = regexp.MustCompile(`^(?:import|from \S+ import|except) `)

func (s *Scanner) recognise(text string) Line {
	line := Line{Text: text, Number: s.previous.Number + 1}
	if line.Traceback, line.FrameFile = s.tracebacks.read(text, s.previous.Text); line.FrameFile != "" {
		return line
	}
	harmless := namesOnly.MatchString(s.tracebacks.source())
	for _, id := range s.book.sieve.mayMatch(text) {
		p := s.book.patterns[id]
		if (p.once && s.notes.Has(p.rule.Note)) || (harmless && p.rule.Note == "") {
			continue
		}
		matched, found := match(p.regexp(), text)
		if found != nil && p.rule.Note == "" {
			line.Faults = append(line.Faults, Match{p.rule, matched, found})
			continue
		}
		// A note can match several times in one line, as in a list of packages and their versions.
		for rest := text; found != nil; matched, found = match(p.regexp(), rest) {
			s.notes[p.rule.Note], line.Notes = line.Number, append(line.Notes, Match{p.rule, matched, found})
			if _, rest, _ = strings.Cut(rest, matched); len(found) == 0 {
				break
			}
		}
	}
	return line
}

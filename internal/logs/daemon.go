package logs

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/text"
)

// Daemon is what the caller knows about the daemon that wrote a log. Any field may be empty.
type Daemon struct {
	// Unit, ConfigDir and Master fill in {unit}, {etc} and {master} in a rule's finding.
	Unit, ConfigDir, Master string
	// Program helps to classify the daemon's exceptions.
	Program cause.Context
}

// Record is one message of a daemon's, together with the lines and the tracebacks that continue it.
type Record struct {
	// Level is NoLevel for what the daemon wrote past its logger, such as an exception that nothing caught.
	Level Level
	// Time is when the record was written, if it has the default format of Salt's log file. The console's has no time.
	Time time.Time
	// Message is the last line of the record's last exception, or else the record's first line. It has no prefix.
	Message string
	// Line is the line that shows Cause, or else the line of Message. It keeps its prefix, and so its time.
	Line string
	// Exception is the last exception in the record, or nil.
	Exception *cause.Exception
	// Cause has one of the kinds of this package or of package cause. The kind is cause.Unknown if nothing is known.
	Cause cause.Cause
	// Finding is what a rule says about the record, or nil. It has no commands, because a rule's commands are for
	// someone who cannot look at the machine.
	Finding *finding.Finding
	// Fatal is true when a rule names the cause Fatal, or an exception has ended the sign-in for good. Cause then holds
	// the more particular cause, if one is known.
	Fatal bool
	// Recovered is true when a later line shows that the daemon signed in, or that the rule's fault was cured.
	Recovered bool
}

// ReadDaemon reads the lines of a daemon's own log, from its file, the journal or its standard error. It returns, in
// order, the records that matter: errors, exceptions, and whatever has a cause or a finding. It leaves out all that is
// at debug level. The text in the records holds no secrets and no escape sequences.
func ReadDaemon(lines []string, d Daemon) []Record {
	if len(lines) == 0 {
		// A healthy daemon usually logs nothing, and then the rules need not be loaded.
		return nil
	}
	// Some rules apply only when the log is known to be Salt's.
	log := daemonLog{daemon: d, notes: Notes{"salt": 1}}
	scanner := NewScanner(log.notes)
	for _, raw := range lines {
		if clean := strings.TrimSpace(text.Safe(raw)); clean != "" {
			log.lines = slices.AppendSeq(log.lines, scanner.Scan(clean))
		}
	}
	var records []Record
	for rest := log.lines; len(rest) > 0; {
		n := recordLength(rest)
		r := log.record(rest[:n])
		if r.Level != Debug && (r.Level >= Error || r.Exception != nil || r.Cause.Kind != cause.Unknown || r.Finding != nil) {
			records = append(records, r)
		}
		rest = rest[n:]
	}
	signedIn := false
	for i, r := range slices.Backward(records) {
		records[i].Recovered = r.Recovered || signedIn
		signedIn = signedIn || r.Cause.Kind == SignedIn
	}
	return records
}

// recordLength returns how many of the lines belong to the record that the first one starts.
func recordLength(lines []Line) int {
	// Salt's messages at other levels can run over several lines too. But what follows one of those may as well come
	// from standard error, and must not be passed over, so only a traceback continues them.
	level := LevelOf(lines[0].Text)
	open := level >= Warning || level == Debug || continuesTraceback(lines[0])
	for i := 1; i < len(lines); i++ {
		switch line := lines[i]; {
		case LevelOf(line.Text) != NoLevel:
			return i
		case strings.Contains(line.Text, "above exception"), i == 1 && level == Info && continuesTraceback(line):
			open = true
		case !open:
			return i
		case line.Traceback != nil:
			open = false
		}
	}
	return len(lines)
}

func continuesTraceback(line Line) bool {
	return line.FrameFile != "" || strings.Contains(line.Text, tracebackHeader)
}

// daemonLog is a daemon's log after it has been scanned.
type daemonLog struct {
	daemon Daemon
	lines  []Line
	notes  Notes
}

// record describes the lines of one record. Where several of them show a cause, the last one wins, because the last
// exception of a chain is the one that says what the daemon was doing.
func (l daemonLog) record(lines []Line) Record {
	r := Record{Level: LevelOf(lines[0].Text), Message: withoutTags(lines[0].Text)}
	stamp, _, _ := strings.Cut(lines[0].Text, " [")
	r.Time, _ = time.ParseInLocation(time.DateTime, stamp, time.Local)
	messageLine, rank := lines[0].Text, Symptom
	for i, line := range lines {
		var shown cause.Cause
		if e := exceptionIn(line); e != nil {
			r.Exception, r.Message, messageLine = e, withoutTags(line.Text), line.Text
			shown = cause.Of(*e, l.daemon.Program)
		} else if i == 0 && len(line.Faults) > 0 {
			shown = cause.Of(cause.Exception{Message: line.Text}, l.daemon.Program)
		}
		if slices.Contains(daemonCauses, r.Cause.Kind) {
			// The daemon's own words say more than the class of an exception that follows them.
			shown = cause.Cause{}
		}
		for _, m := range slices.Backward(slices.Concat(line.Faults, line.Notes)) {
			if r.Fatal = r.Fatal || m.Rule.Cause == Fatal; m.Rule.Cause != cause.Unknown && m.Rule.Cause != Fatal {
				shown = cause.Cause{Kind: m.Rule.Cause, Path: m.Captures["path"]}
			}
			if m.Rule.Note+m.Rule.Infer == "" && !m.Rule.ExplainOnly && m.Rule.Rank <= rank && m.Rule.Applies(l.notes) {
				r.Finding, r.Recovered, rank = l.finding(line, m), m.Rule.CuredAfter(line.Number, l.notes), m.Rule.Rank
			}
		}
		if shown.Kind != cause.Unknown {
			r.Cause, r.Line = shown, line.Text
		}
	}
	r.Fatal = r.Fatal || endsSignIn(r.Exception)
	if r.Line = Shorten(cmp.Or(r.Line, messageLine), ""); r.Fatal && r.Cause.Kind == cause.Unknown {
		r.Cause.Kind = Fatal
	}
	return r
}

// endsSignIn reports whether an exception has ended the task in which a minion signs in. That task handles only Salt's
// own errors of communication, and nothing starts it again. Salt 3006 logs this as a mere "Exception in callback".
func endsSignIn(e *cause.Exception) bool {
	return e != nil && !strings.HasPrefix(e.Type, "Salt") && slices.ContainsFunc(e.Frames, func(f cause.Frame) bool {
		return f.Function == "_authenticate" && filepath.Base(f.File) == "crypt.py"
	})
}

// exceptionIn returns the exception that a line ends or is, or nil. The frames may be lost, since a caller often has
// only the last lines of a log.
func exceptionIn(line Line) *cause.Exception {
	if line.Traceback != nil {
		return &line.Traceback.Exception
	}
	if m := exceptionLine.FindStringSubmatch(line.Text); m != nil && m[0] == line.Text && !strings.HasSuffix(m[1], "Warning") {
		return &cause.Exception{Type: m[1], Message: m[2]}
	}
	return nil
}

func (l daemonLog) finding(line Line, m Match) *finding.Finding {
	var after []string
	for _, next := range l.lines[line.Number:min(len(l.lines), line.Number+Lookahead)] {
		after = append(after, next.Text)
	}
	captures, more := m.Complete(after)
	known := Captures{"unit": l.daemon.Unit, "master": l.daemon.Master, "etc": cmp.Or(l.daemon.ConfigDir, "/etc/salt")}
	f := m.Rule.Finding(func(name string) string { return cmp.Or(captures[name], known[name]) })
	f.Evidence = append([]string{Quote(line.Text, m.Text)}, more...)
	return &f
}

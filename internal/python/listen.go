package python

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

// message is one line from the probe.
type message struct {
	Info   *Info   `json:"info"`
	Start  string  `json:"start"`
	Result *Result `json:"result"`
	Done   bool    `json:"done"`
	End    *struct {
		Loaded        map[string]string   `json:"loaded"`
		Wanted        map[string][]string `json:"wanted"`
		FailedImports []string            `json:"abandoned"`
	} `json:"end"`
}

// progress records how far one start of the probe got.
type progress struct {
	done      int
	importing string
	ended     bool
}

// listen adds what the probe wrote to the outcome.
func listen(output string, tasks []Task, outcome *Outcome) progress {
	var p progress
	for line := range strings.SplitSeq(output, "\n") {
		var r message
		if line, ok := strings.CutPrefix(line, mark); !ok || json.Unmarshal(escapeControls(line), &r) != nil {
			continue
		}
		switch {
		case r.Info != nil:
			outcome.Info = *r.Info
		case r.End != nil:
			p.ended = true
			outcome.FailedImports = append(outcome.FailedImports, r.End.FailedImports...)
			maps.Copy(outcome.Loaded, r.End.Loaded)
			for module, importers := range r.End.Wanted {
				outcome.Wanted[module] = append(outcome.Wanted[module], importers...)
			}
		case p.done >= len(tasks):
		case r.Done:
			p.done++
		case r.Result != nil:
			r.Result.Task, p.importing = tasks[p.done], ""
			outcome.Results = append(outcome.Results, *r.Result)
		default:
			p.importing = r.Start
		}
	}
	return p
}

func escapeControls(line string) []byte {
	escaped := make([]byte, 0, len(line))
	for _, b := range []byte(line) {
		if b < ' ' {
			escaped = fmt.Appendf(escaped, `\u%04x`, b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return escaped
}

// StartError is an interpreter that did not get as far as the probe.
type StartError struct {
	Python string
	// Reason is one line. Output is the end of what it wrote.
	Reason string
	Output []string
}

func (e *StartError) Error() string { return e.Python + " does not start: " + e.Reason }

func startError(python string, result host.Result) error {
	e := &StartError{Python: python, Reason: "it did not answer as Python does", Output: lastWords(result)}
	switch {
	case result.Err != nil:
		e.Reason = result.Err.Error()
		if cause, ok := errors.AsType[*os.PathError](result.Err); ok {
			e.Reason = cause.Err.Error()
		}
	case result.Code != 0 && len(e.Output) > 0:
		e.Reason = e.Output[len(e.Output)-1]
		if i := slices.IndexFunc(e.Output, fatalLine.MatchString); i >= 0 {
			e.Reason = e.Output[i]
		}
	case result.Code != 0:
		e.Reason = fmt.Sprintf("it exited with status %d", result.Code)
	}
	return e
}

var fatalLine = regexp.MustCompile(`^(Fatal Python error|\w+Error):`)

// dumpedFrame matches a frame in the traceback that faulthandler prints on a crash. That lists the innermost first.
var dumpedFrame = regexp.MustCompile(`File "(/[^"]+)", line (\d+) in (\S+)`)

func crash(result host.Result) *Failure {
	f := &Failure{Type: Exited, Message: fmt.Sprintf("Python exited with status %d", result.Code), Output: lastWords(result)}
	if killed, ok := errors.AsType[*exec.ExitError](result.Err); ok {
		f.Type, f.Message = Crashed, "Python was killed by "+killed.String()
	}
	if before, dump, ok := strings.Cut(result.Stderr, "Fatal Python error: "); ok {
		f.Output = text.Tail(before, 4)
		for _, m := range slices.Backward(dumpedFrame.FindAllStringSubmatch(dump, 100)) {
			line, _ := strconv.Atoi(m[2])
			f.Frames = append(f.Frames, Frame{File: m[1], Line: line, In: m[3]})
		}
	}
	return f
}

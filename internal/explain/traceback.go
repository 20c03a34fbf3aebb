package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
)

const (
	// A deep stack loses its middle: the first frames name the program, and the
	// last ones the fault.
	firstFrames, maxFrames = 8, 48
	// maxGap is how many other lines may stand between a frame and what follows it.
	maxGap = 8
)

type frame struct {
	place
	// text is the frame as Python printed it, and source the code under it.
	text, function, source string
}

// traceback is one link of a chain of exceptions.
type traceback struct {
	frames []frame
	// name is the exception's class, without its module.
	name, message string
	// line is the exception as Python printed it.
	line string
	// debug is true when the log record that holds it is at debug level.
	debug bool
}

var (
	frameLine     = regexp.MustCompile(`File ["']([^"']+)["'], line \d+(,? in\b ?(<\w+>|[\w.]+)?)?`)
	exceptionLine = regexp.MustCompile(`(?:^|[\s:])(?:\w+\.)*([A-Z]\w*(?:Error|Exception|NotFound|Conflict|Exit|` +
		`Timeout|Warning|Extra|Failed|Denied)|Exception|(?:socket\.|gai)error)(?:: *(\S.*)|$)`)
	sourceLine = regexp.MustCompile(`^(?:raise|except|return|import|from|class|if|with)\b`)
)

// stackReader takes tracebacks apart. It goes by the frames and not by the
// header or the indentation, which pasting often loses.
type stackReader struct {
	open traceback
	// margin is what stood before the last frame, such as a host's name.
	margin string
	// gap counts the lines since the last frame.
	gap int
	// chained is true after "During handling…": the next link has the same level.
	chained bool
}

// read takes the next line. It returns the traceback that the line ends, if any.
func (r *stackReader) read(line, previous string) (ended *traceback, isFrame bool) {
	switch {
	case strings.Contains(line, "Traceback (most recent call last)"):
		tagged, debug := level(line)
		if !tagged {
			_, debug = level(previous)
		}
		r.open, r.chained = traceback{debug: debug || (r.chained && r.open.debug)}, false
		return nil, false
	case strings.Contains(line, "above exception"):
		r.chained = true
	case strings.Contains(line, ", line "):
		if m := frameLine.FindStringSubmatch(line); m != nil {
			r.margin = strings.TrimSpace(line[:strings.Index(line, m[0])])
			if m[2] != "" && m[3] == "" {
				// A web page took <module> for a tag.
				m[3] = "<module>"
			}
			r.push(frame{place: locate(m[1]), text: m[0], function: m[3]})
			return nil, true
		}
	}
	if len(r.open.frames) == 0 {
		return nil, false
	}
	body := message(strings.TrimPrefix(line, r.margin))
	if m := exceptionLine.FindStringSubmatch(body); m != nil && !sourceLine.MatchString(body) {
		done := r.open
		done.name, done.message, done.line = m[1], m[2], body
		r.open.frames, r.open.name = nil, done.name
		return &done, false
	}
	if r.gap++; r.gap == 1 {
		r.last().source = body
	} else if r.gap > maxGap {
		r.open = traceback{}
	}
	return nil, false
}

func (r *stackReader) push(f frame) {
	if r.open.name != "" {
		// Frames with no header, after a traceback that has ended.
		r.open = traceback{}
	}
	if len(r.open.frames) == maxFrames {
		r.open.frames = slices.Delete(r.open.frames, firstFrames, firstFrames+1)
	}
	r.open.frames, r.gap = append(r.open.frames, f), 0
}

func (r *stackReader) last() *frame { return &r.open.frames[len(r.open.frames)-1] }

// splitFrames gives a traceback its lines back, where a web page has joined them.
func splitFrames(line string) []string {
	if !strings.Contains(line, ", line ") {
		return []string{line}
	}
	var parts []string
	add := func(s string) {
		if s = strings.TrimSpace(s); s != "" {
			parts = append(parts, s)
		}
	}
	frames := frameLine.FindAllStringIndex(line, -1)
	if len(frames) == 0 || (len(frames) == 1 && frames[0][1] == len(line) && !strings.Contains(line, "Traceback")) {
		return []string{line}
	}
	end := 0
	for _, at := range append(frames, []int{len(line), len(line)}) {
		between := line[end:at[0]]
		if m := exceptionLine.FindStringIndex(between); m != nil && end > 0 {
			add(between[:m[0]])
			between = between[m[0]:]
		}
		if head, _, ok := strings.Cut(between, "Traceback (most"); ok {
			add(head)
			between = between[len(head):]
		}
		add(between)
		add(line[at[0]:at[1]])
		end = at[1]
	}
	return parts
}

// lastIn returns the last frame that passes a test.
func (t *traceback) lastIn(test func(frame) bool) (frame, bool) {
	for _, f := range slices.Backward(t.frames) {
		if test(f) {
			return f, true
		}
	}
	return frame{}, false
}

// blame returns the last frame that is not Python's own. The name in an
// exception misleads: an old urllib3 fails on "collections".
func (t *traceback) blame() frame {
	f, _ := t.lastIn(func(f frame) bool { return f.zone != stdlib && f.pkg != "_distutils_hack" })
	return f
}

// home returns where the program itself is installed.
func (t *traceback) home() place {
	tests := []func(frame) bool{
		func(f frame) bool { return f.pkg == "salt" },
		func(f frame) bool { return f.pkg != "" && f.zone != stdlib && !f.isLoader() },
		func(f frame) bool { return f.pkg != "" && f.zone != stdlib },
		func(f frame) bool { return f.program != "" },
	}
	for _, test := range tests {
		if i := slices.IndexFunc(t.frames, test); i >= 0 {
			return t.frames[i].place
		}
	}
	return place{}
}

// launcher returns the script that was started, when the stack begins with one.
func (t *traceback) launcher() place {
	if len(t.frames) > 0 && t.frames[0].program != "" {
		return t.frames[0].place
	}
	return place{}
}

// launcherSource returns the line of the launcher that failed, where the log has it.
func (t *traceback) launcherSource() string {
	f, _ := t.lastIn(func(f frame) bool { return f.program != "" })
	return f.source
}

// inLauncher reports whether the program failed before any of its own code ran.
func (t *traceback) inLauncher() bool {
	return t.launcher().program != "" && !slices.ContainsFunc(t.frames, func(f frame) bool {
		return f.program == "" && f.zone != stdlib && !f.isLoader()
	})
}

// importing reports whether the blamed code was being imported when it failed.
func (t *traceback) importing() bool {
	pkg := t.blame().pkg
	return pkg != "" && slices.ContainsFunc(t.frames, func(f frame) bool {
		return f.pkg == pkg && f.function == "<module>" && !strings.HasSuffix(f.path, "__main__.py")
	})
}

// python returns the version of Python that the paths give away.
func (t *traceback) python() string {
	if f, ok := t.lastIn(func(f frame) bool { return f.zone == stdlib && f.python != "" }); ok {
		return f.python
	}
	if v := t.home().python; strings.Contains(v, ".") {
		return v
	}
	f, _ := t.lastIn(func(f frame) bool { return strings.Contains(f.python, ".") })
	return f.python
}

// exception returns the traceback as evidence for the classifier.
func (t *traceback) exception() cause.Exception {
	e := cause.Exception{Type: t.name, Message: t.message}
	for _, f := range t.frames {
		e.Frames = append(e.Frames, cause.Frame{File: f.path, Function: f.function, Source: f.source})
	}
	return e
}

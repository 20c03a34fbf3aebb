package explain

import (
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/logs"
)

// frame is one entry of a traceback, with what its path gives away.
type frame struct {
	at location
	// text is the frame as Python printed it, and source is the line of code under it.
	text, function, source string
}

// locatedStack is an exception whose frames have been located. It has no frames when the log has only the message.
type locatedStack struct {
	exception cause.Exception
	frames    []frame
	// lastLine is the exception as Python printed it.
	lastLine string
}

func locateStack(t *logs.Traceback) *locatedStack {
	stack := &locatedStack{exception: t.Exception, lastLine: t.LastLine}
	for i, f := range t.Exception.Frames {
		stack.frames = append(stack.frames, frame{at: locate(f.File), text: t.FrameLines[i], function: f.Function, source: f.Source})
	}
	return stack
}

// lastIn returns the last frame that passes a test.
func (t *locatedStack) lastIn(test func(frame) bool) (frame, bool) {
	for _, f := range slices.Backward(t.frames) {
		if test(f) {
			return f, true
		}
	}
	return frame{}, false
}

func (t *locatedStack) hasFrame(test func(frame) bool) bool {
	return slices.ContainsFunc(t.frames, test)
}

// says reports whether the exception's message contains some words.
func (t *locatedStack) says(words string) bool { return strings.Contains(t.exception.Message, words) }

// blamedFrame returns the last frame that is not Python's own. That frame shows the library at fault better than the
// exception does: an old urllib3 fails with a message about "collections".
func (t *locatedStack) blamedFrame() frame {
	f, _ := t.lastIn(func(f frame) bool { return f.at.kind != stdlibDir && f.at.pkg != "_distutils_hack" })
	return f
}

// programLocation returns where the program itself is installed.
func (t *locatedStack) programLocation() location {
	tests := []func(frame) bool{
		func(f frame) bool { return f.at.pkg == "salt" },
		func(f frame) bool { return f.at.pkg != "" && f.at.kind != stdlibDir && !f.at.isLoader() },
		func(f frame) bool { return f.at.pkg != "" && f.at.kind != stdlibDir },
		func(f frame) bool { return f.at.program != "" },
	}
	for _, test := range tests {
		if i := slices.IndexFunc(t.frames, test); i >= 0 {
			return t.frames[i].at
		}
	}
	return location{}
}

// launcher returns the script that was started, when the stack begins with one.
func (t *locatedStack) launcher() location {
	if len(t.frames) > 0 && t.frames[0].at.program != "" {
		return t.frames[0].at
	}
	return location{}
}

// launcherSource returns the line of the launcher that failed, where the log has it.
func (t *locatedStack) launcherSource() string {
	f, _ := t.lastIn(func(f frame) bool { return f.at.program != "" })
	return f.source
}

// inLauncher reports whether the program failed before any of its own code ran.
func (t *locatedStack) inLauncher() bool {
	return t.launcher().program != "" && !t.hasFrame(func(f frame) bool {
		return f.at.program == "" && f.at.kind != stdlibDir && !f.at.isLoader()
	})
}

// importing reports whether the blamed code was being imported when it failed.
func (t *locatedStack) importing() bool {
	pkg := t.blamedFrame().at.pkg
	return pkg != "" && t.hasFrame(func(f frame) bool {
		return f.at.pkg == pkg && f.function == "<module>" && !strings.HasSuffix(f.at.path, "__main__.py")
	})
}

// standardFrame returns the last frame in the standard library whose path shows the version of Python.
func (t *locatedStack) standardFrame() (frame, bool) {
	return t.lastIn(func(f frame) bool { return f.at.kind == stdlibDir && f.at.python != "" })
}

// pythonVersion returns the version of Python that the paths show, or "".
func (t *locatedStack) pythonVersion() string {
	if f, ok := t.standardFrame(); ok {
		return f.at.python
	}
	if t.exception.Type == "ModuleNotFoundError" && strings.HasPrefix(t.programLocation().python, "2") {
		// Python 2 has no such class, so a Python 3 runs the code in its directory.
		return "3"
	}
	if v := t.programLocation().python; strings.Contains(v, ".") {
		return v
	}
	f, _ := t.lastIn(func(f frame) bool { return strings.Contains(f.at.python, ".") })
	return f.at.python
}

// pythonByWording returns "2" if the exception is worded as only Python 2 does, and otherwise "". Python 3 quotes the
// name of a missing module, except in runpy.
func (t *locatedStack) pythonByWording() string {
	if t.exception.Type == "ImportError" && t.says("No module named") && !t.says("'") && !t.passesThrough("_get_module_details") {
		return "2"
	}
	return ""
}

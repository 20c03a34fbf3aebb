// Package python finds the interpreter behind a program, and asks it about
// itself and its modules with an embedded probe.
package python

// Launcher is a program, and the interpreter that it runs on.
type Launcher struct {
	// Path is the program as it was found.
	Path string
	// Script is the Python file behind its links and wrappers.
	Script string
	// Python is the interpreter, as the launcher names it. It may not exist.
	Python string
}

// Info is what an interpreter says about itself.
type Info struct {
	Executable string `json:"executable"`
	Version    string `json:"version"`
	Prefix     string `json:"prefix"`
	Venv       bool   `json:"venv"`
	// Marker is the path of PEP 668's EXTERNALLY-MANAGED file, where it applies.
	Marker string `json:"marker"`
}

// PipRefuses reports whether this Python's pip refuses to install, by PEP 668.
func (i Info) PipRefuses() bool { return i.Marker != "" }

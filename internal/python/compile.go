package python

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
)

//go:embed compile.py
var compileScript []byte

// Uncompilable is a Python file that does not compile.
type Uncompilable struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

func (u Uncompilable) String() string {
	if u.Line == 0 {
		return fmt.Sprintf("%s (%s)", u.Path, u.Reason)
	}
	return fmt.Sprintf("%s, line %d (%s)", u.Path, u.Line, u.Reason)
}

// CompileCheck returns the command that finds the files under dir on which compileall fails. It is quick after a run of
// compileall, because it passes over the files that have their bytecode. It needs Python 3.7.
func CompileCheck(python, dir string) host.Cmd {
	// Without the module site, a onedir does not start relenv, which would write to the home directory.
	return host.Cmd{Args: []string{python, "-I", "-S", "-B", "-", dir}, Stdin: compileScript, Dir: "/", Timeout: 2 * time.Minute}
}

// ParseCompileCheck reads the output of CompileCheck's command.
func ParseCompileCheck(output string) (files []Uncompilable) {
	for line := range strings.Lines(output) {
		var file Uncompilable
		if json.Unmarshal([]byte(line), &file) == nil && file.Path != "" {
			files = append(files, file)
		}
	}
	return files
}

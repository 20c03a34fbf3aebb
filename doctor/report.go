package doctor

import "github.com/saltup/saltup/detect"

// Report is the result of a diagnosis.
type Report struct {
	Host detect.Platform `json:"host"`
	// Program is nil when no program was found, or only an interpreter was named.
	Program *Program `json:"program,omitempty"`
	// Interpreters has the examined Python first.
	Interpreters []Interpreter `json:"interpreters"`
	Checks       []Check       `json:"checks"`
	// Findings has the root cause first.
	Findings []Finding `json:"findings"`

	// repairs is nil in a report that Diagnose did not return.
	repairs *repairs
}

// Program is the program that was examined.
type Program struct {
	// Name is "salt", or the name of the launcher.
	Name    string `json:"name"`
	Path    string `json:"path"`
	Version string `json:"version,omitempty"`
	// Method is how it was installed: "package", "onedir", "venv" or "pip".
	Method string `json:"method,omitempty"`
}

// Interpreter is a Python, with the commands that lead to it.
type Interpreter struct {
	Path    string `json:"path"`
	Version string `json:"version,omitempty"`
	// Examined marks the Python that the program runs on.
	Examined bool `json:"examined"`
	// Commands are the paths of the launchers, `python3` and `pip` commands that run it.
	Commands []string `json:"commands"`
	Venv     bool     `json:"venv"`
	// Pip is the version of its pip, or empty when it has none.
	Pip string `json:"pip,omitempty"`
	// ExternallyManaged is true when PEP 668 forbids pip to install into it.
	ExternallyManaged bool `json:"externally_managed"`
	// Problem says why it does not start.
	Problem string `json:"problem,omitempty"`
	// SearchPath is where it looks for modules, in order.
	SearchPath []SearchDir `json:"search_path,omitempty"`
}

// SearchDir is a directory in which a Python looks for modules.
type SearchDir struct {
	Path string `json:"path"`
	// Kind is "stdlib", "system", "local", "user", "venv", "extras", "PYTHONPATH" or "other".
	Kind string `json:"kind"`
	// Modules are those of interest here: the program's own, those that a
	// finding names, and those of its libraries that exist twice.
	Modules []ModuleCopy `json:"modules,omitempty"`
}

// ModuleCopy is one copy of a module.
type ModuleCopy struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Hidden is true when a copy in another directory wins.
	Hidden bool `json:"hidden"`
}

// Check is one question that the doctor asked of the machine.
type Check struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Status Status `json:"status"`
	// Detail says why it was skipped or failed.
	Detail string `json:"detail,omitempty"`
}

// Status is the outcome of a check.
type Status string

// The outcomes of a check.
const (
	OK Status = "ok"
	// Problem means that the check found an error or a warning.
	Problem Status = "problem"
	Skipped Status = "skipped"
	// Failed means that the check could not get its answer.
	Failed Status = "failed"
	// Running is seen only by Options.Progress.
	Running Status = "running"
)

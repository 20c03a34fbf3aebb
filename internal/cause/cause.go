// Package cause turns evidence of a failure into a typed cause. The evidence is a Python exception with its frames, or
// a message of the dynamic linker's.
//
// The package is pure: it reads no file, runs nothing, and knows no particular program. The doctor follows a cause up
// with experiments on the machine, and explain follows it up with what the paths in a log give away. Because both start
// here, they read one message in one way.
package cause

import "strings"

// Kind says what went wrong. It decides which fields of a Cause are set.
type Kind string

// The kinds of cause that an exception shows.
const (
	// Unknown is evidence of no known form.
	Unknown Kind = ""
	// AbsentModule means that Python found no module named Module.
	AbsentModule Kind = "absent-module"
	// AbsentName means that Module was found, at Path, and has no member called Name.
	AbsentName Kind = "absent-name"
	// UndefinedName is a NameError for Symbol. In installed code it often means that an import failed earlier, and that
	// the code discarded the error.
	UndefinedName Kind = "undefined-name"
	// RemovedFromPython means that the code uses a part of the standard library that this Python no longer has.
	// Removal says which.
	RemovedFromPython Kind = "removed-from-python"
	// Python2Module means that Module exists only in Python 2, and the code runs on Python 3.
	Python2Module Kind = "python2-module"
	// UnbuiltModule means that Module is a compiled part of Python itself, which needs the C library Library, and that
	// this Python does not have it.
	UnbuiltModule Kind = "unbuilt-module"
	// AbsentStandardModule means that Module belongs to the standard library, and is not there.
	AbsentStandardModule Kind = "absent-standard-module"
	// AbsentProject means that the metadata of Project is not installed. Requirement is what was asked for.
	AbsentProject Kind = "absent-project"
	// WrongProjectVersion means that Version of Project is installed in Path, and does not meet Requirement.
	WrongProjectVersion Kind = "wrong-project-version"
	// BadSyntax means that this Python cannot parse a file.
	BadSyntax Kind = "bad-syntax"
	// KnownBadPair means that the exception is the one that Pair is known to raise.
	KnownBadPair Kind = "known-bad-pair"
)

// The kinds of cause that the dynamic linker reports, in an ImportError or when a program starts.
const (
	// AbsentLibrary means that the shared library Library was not found. Path is what needs it, if the message says.
	AbsentLibrary Kind = "absent-library"
	// OldCLibrary means that the code needs the symbols of Version of the system's C or C++ library, named in Library.
	OldCLibrary Kind = "old-c-library"
	// WrongLibrary means that the shared library Library was found, and lacks Symbol.
	WrongLibrary Kind = "wrong-library"
	// UnloadableFile means that the compiled file at Path is damaged, or was built for other libraries or another Python.
	UnloadableFile Kind = "unloadable-file"
	// WrongCPU means that the file at Path was built for another CPU or operating system.
	WrongCPU Kind = "wrong-cpu"
	// ExecutionForbidden means that the system refused to run the code in the file at Path.
	ExecutionForbidden Kind = "execution-forbidden"
)

// Cause is what a piece of evidence shows. Each Kind says which of the other fields it sets.
type Cause struct {
	Kind Kind
	// Module and Name are what the exception says is lacking. They are set whenever it says so, whatever the Kind.
	Module, Name string
	Path         string
	// Project is a name on the package index, and Requirement is that name with the versions that are accepted.
	Project, Requirement string
	Version              string
	Library, Symbol      string
	Removal              Removal
	// Disguise explains, in a sentence, why the exception names something other than the removed part of Python.
	Disguise string
	Pair     Pair
}

// Package returns the top-level package of Module.
func (c Cause) Package() string { return topLevel(c.Module) }

// Lacking returns the dotted name of what is lacking, such as "jinja2.Markup". It is empty if nothing is.
func (c Cause) Lacking() string { return strings.Trim(c.Module+"."+c.Name, ".") }

// LacksModule reports whether a whole module is lacking, and not only a name in one.
func (c Cause) LacksModule() bool { return c.Module != "" && c.Name == "" }

// FromLinker reports whether the cause is one of the kinds that the dynamic linker reports.
func (c Cause) FromLinker() bool {
	switch c.Kind {
	case AbsentLibrary, OldCLibrary, WrongLibrary, UnloadableFile, WrongCPU, ExecutionForbidden:
		return true
	}
	return false
}

func topLevel(module string) string {
	top, _, _ := strings.Cut(module, ".")
	return top
}

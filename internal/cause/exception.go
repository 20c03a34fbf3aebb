package cause

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Exception is a Python exception, whether the doctor's probe caught it or a log shows it.
type Exception struct {
	// Type is the name of the class, without its module. It is empty when only the message is known.
	Type, Message string
	// Frames has the innermost frame last. It may be empty.
	Frames []Frame
	// Importing is the module whose import was asked for, if that is known.
	Importing string
}

// Frame is one entry of a traceback. Source is the line of code, and may be empty.
type Frame struct{ File, Function, Source string }

// Context is what is known about the program that raised an exception. The zero value knows nothing.
type Context struct {
	// Python is the interpreter's version, such as "3.11" or "3.11.2".
	Python string
	// Pairs are the libraries that are known to break this program. The pairs of libraries that break each other,
	// whatever program uses them, are always considered.
	Pairs []Pair
}

// Of classifies an exception. It tries the most particular kinds first.
func Of(e Exception, known Context) Cause {
	c := lacking(e)
	if removal, disguise, ok := removalBehind(e, c, known.Python); ok {
		c.Kind, c.Removal, c.Disguise = RemovedFromPython, removal, disguise
		return c
	}
	if pair, ok := pairIn(e, known.Pairs); ok {
		c.Kind, c.Pair = KnownBadPair, pair
		return c
	}
	if linker := OfLinker(e.Message); linker.Kind != Unknown {
		return linker
	}
	if project := ofMetadata(e); project.Kind != Unknown {
		return project
	}
	switch {
	case c.LacksModule():
		c.Kind, c.Library = KindOfAbsentModule(c.Module, known.Python)
	case c.Name != "":
		c.Kind = AbsentName
	case undefinedName(e) != "":
		return Cause{Kind: UndefinedName, Symbol: undefinedName(e)}
	case slices.Contains([]string{"SyntaxError", "IndentationError", "TabError"}, e.Type):
		c.Kind = BadSyntax
	}
	return c
}

var (
	noModule    = regexp.MustCompile(`(?i)No module named:? ['"` + "`" + `]?(\w(?:[\w.]*\w)?)`)
	noName      = regexp.MustCompile(`cannot import name '?(\w+)'?(?: from (?:partially initialized module )?'(\w[\w.]*)')?`)
	noAttribute = regexp.MustCompile(`(?:module '(\w[\w.]*)'|'?module'? object)(?: from '[^']*')? has no attribute '(\w+)'`)
	notDefined  = regexp.MustCompile(`name '(\w+)' is not defined`)
	modulePath  = regexp.MustCompile(`[('](/[^()']+\.(?:py|so))[)']`)
	fromImport  = regexp.MustCompile(`\bfrom (\w[\w.]*) import`)
)

// Patterns returns the regular expressions by which exceptions are read. A reader of wrapped logs uses them to see
// whether two rows make one message.
func Patterns() []*regexp.Regexp {
	return []*regexp.Regexp{noModule, noName, noAttribute, notDefined, absentProject, wrongProject}
}

// lacking reads which module, or which name in a module, an exception says is not there.
func lacking(e Exception) Cause {
	var c Cause
	if m := modulePath.FindStringSubmatch(e.Message); m != nil {
		c.Path = m[1]
	}
	source := e.lastFrame().Source
	if m := noModule.FindStringSubmatch(e.Message); m != nil {
		c.Module = wholeName(m[1], strings.Contains(m[0], "'"), source+" "+e.Importing)
	} else if m := noName.FindStringSubmatch(e.Message); m != nil {
		c.Name, c.Module = m[1], m[2]
		// Python 2 does not name the module, so it has to come from the line of code.
		if m := fromImport.FindStringSubmatch(source); m != nil && c.Module == "" {
			c.Module = m[1]
		}
	} else if m := noAttribute.FindStringSubmatch(e.Message); m != nil {
		c.Module, c.Name = m[1], m[2]
		if before, _, ok := strings.Cut(source, "."+c.Name); ok && c.Module == "" {
			c.Module = before[strings.LastIndexAny(before, " (=[,")+1:]
		}
	}
	return c
}

// wholeName completes the name in "No module named", from the statement that asked for the module.
//
// Python 2, which does not quote the name, leaves out the packages that it did find. Python 3 stops at the first
// package that is absent, and that name is enough unless several projects share the package.
func wholeName(named string, quoted bool, statement string) string {
	for word := range strings.FieldsFuncSeq(statement, func(r rune) bool { return r == ' ' || r == ',' }) {
		completesPython2 := !quoted && word[0] != '.' && strings.HasSuffix(word, "."+named)
		if completesPython2 || (IsNamespace(named) && strings.HasPrefix(word, named+".")) {
			return word
		}
	}
	return named
}

// IsNamespace reports whether several projects share a top-level package. The part of a module's name that follows
// such a package is what names the project.
func IsNamespace(module string) bool {
	return slices.Contains([]string{"azure", "backports", "google", "jaraco", "ruamel", "saltext", "zope"}, module)
}

// undefinedName returns the name in a NameError, or "".
func undefinedName(e Exception) string {
	if m := notDefined.FindStringSubmatch(e.Message); m != nil {
		return m[1]
	}
	return ""
}

// A launcher that setuptools wrote checks the metadata of its program before it imports anything. These are the
// complaints of pkg_resources and of importlib.metadata.
var (
	absentProject = regexp.MustCompile(`The '(\w[\w.-]*)([^']*)' distribution was not found|DistributionNotFound: (\w[\w.-]*)(\S*)$|` +
		`No package metadata was found for (\w[\w.-]*)|PackageNotFoundError: (\w[\w.-]*)$`)
	wrongProject = regexp.MustCompile(`\((\w[\w.-]*) (\d\S*) \(([^)]*)\), Requirement\.parse\('([^']*)'\)`)
)

func ofMetadata(e Exception) Cause {
	if m := wrongProject.FindStringSubmatch(e.Message); m != nil {
		return Cause{Kind: WrongProjectVersion, Project: m[1], Version: m[2], Path: m[3], Requirement: m[4]}
	}
	if m := absentProject.FindStringSubmatch(e.Type + ": " + e.Message); m != nil {
		project := cmp.Or(m[1], m[3], m[5], m[6])
		return Cause{Kind: AbsentProject, Project: project, Requirement: project + cmp.Or(m[2], m[4])}
	}
	return Cause{}
}

func (e Exception) lastFrame() Frame {
	if len(e.Frames) == 0 {
		return Frame{}
	}
	return e.Frames[len(e.Frames)-1]
}

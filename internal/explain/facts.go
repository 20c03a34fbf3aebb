package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/remedy"
)

// maxLibraries bounds the libraries and directories that the facts remember.
const maxLibraries = 512

// facts are what a log tells of its machine, apart from any fault.
type facts struct {
	// notes gives the last line at which each note was made.
	notes map[string]int
	// fields holds the latest value of each field that a note has.
	fields fields
	// These three are keyed by a project's normalised name.
	installed    map[string]place
	versions     map[string]string
	pipInstalled map[string]bool
	// salt is where Salt is installed.
	salt place
	// onedirs holds the versions of Python that a onedir's paths name.
	onedirs map[string]bool
	// layout is the family that the paths suggest.
	layout string
}

func newFacts() *facts {
	return &facts{
		notes: map[string]int{}, fields: fields{}, installed: map[string]place{},
		versions: map[string]string{}, pipInstalled: map[string]bool{}, onedirs: map[string]bool{},
	}
}

func (f *facts) has(note string) bool { return f.notes[note] > 0 }

func (f *facts) note(name string, found fields, line int) {
	f.notes[name] = line
	switch project := python.Normalize(found["project"]); name {
	case "path":
		p := locate(found["path"])
		if f.notePath(p); p.pkg != "" {
			remember(f.installed, python.Normalize(remedy.ByModule(p.pkg).Project), p)
		}
	case "installed":
		// `pip show` gives the name some lines before the place.
		remember(f.installed, cmp.Or(project, python.Normalize(f.fields["shown"])), locate(found["path"]))
	case "installed-by-pip":
		for word := range strings.FieldsSeq(found["text"]) {
			if i := strings.LastIndex(word, "-"); i > 0 {
				remember(f.versions, python.Normalize(word[:i]), word[i+1:])
				remember(f.pipInstalled, python.Normalize(word[:i]), true)
			}
		}
	case "onedir-python":
		remember(f.onedirs, found["version"], true)
	case "library":
		remember(f.versions, project, found["version"])
	default:
		maps.Copy(f.fields, found)
	}
}

func remember[V any](m map[string]V, key string, value V) {
	if len(m) < maxLibraries {
		m[key] = value
	}
}

func (f *facts) noteFrame(p place, line int) {
	f.notePath(p)
	if p.pkg == "salt" || p.pkg == "pip" {
		f.notes[p.pkg] = line
	}
	if p.zone == onedir || p.zone == extras {
		f.notes["onedir"] = line
	}
}

func (f *facts) notePath(p place) {
	f.layout = cmp.Or(f.layout, p.family())
	if p.pkg == "salt" && p.zone != elsewhere && p.zone != thin {
		f.salt = p
	}
	if (p.zone == extras || p.zone == onedir) && minorOf(p.python) != "" {
		remember(f.onedirs, p.python, true)
	}
}

// family goes by the firmest evidence: a name given outright, then the layout
// of paths, then a package manager's output, then a mention.
func (f *facts) family() string {
	latest := func(suffix string) string {
		names := []string{"debian", "rhel", "arch", "freebsd", "alpine", "suse"}
		name := slices.MaxFunc(names, func(a, b string) int { return f.notes[a+suffix] - f.notes[b+suffix] })
		if f.has(name + suffix) {
			return name
		}
		return ""
	}
	return cmp.Or(latest(""), f.layout, latest("-tools"), latest("-mention"))
}

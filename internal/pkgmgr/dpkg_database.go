package pkgmgr

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/record"
	"github.com/saltup/saltup/internal/text"
)

// Dpkg reads dpkg's database from its files. The doctor looks at dozens of packages in every run, and one start of
// dpkg-query takes as long as a small program's whole start. It is safe for concurrent use.
type Dpkg struct {
	h *host.Host
	// installed has each package whose files are there, and provided has the other names that they answer to.
	installed map[string]*deb
	provided  map[string]string
	leftOut   func() *regexp.Regexp
}

type deb struct {
	// instances are the names of the package's files in the database: with Multi-Arch, one for each CPU.
	instances []string
	depends   string
}

// ReadDpkg reads which packages are installed. On a machine without dpkg, none is.
func ReadDpkg(h *host.Host) *Dpkg {
	d := &Dpkg{h: h, installed: map[string]*deb{}, provided: map[string]string{}}
	d.leftOut = sync.OnceValue(d.readLeftOut)
	status, _ := h.ReadFile(dpkgDir + "/status")
	for stanza := range strings.SplitSeq(string(status), "\n\n") {
		field := func(name string) string {
			_, rest, _ := strings.Cut(stanza, "\n"+name+": ")
			value, _, _ := strings.Cut(rest, "\n")
			return value
		}
		first, _, _ := strings.Cut(stanza, "\n")
		name, state := strings.TrimPrefix(first, "Package: "), field("Status")
		if state == "" || strings.HasSuffix(state, " config-files") || strings.HasSuffix(state, " not-installed") {
			continue
		}
		if d.installed[name] == nil {
			d.installed[name] = &deb{depends: field("Depends") + "," + field("Pre-Depends")}
		}
		instance := name
		if field("Multi-Arch") == "same" {
			instance += ":" + field("Architecture")
		}
		d.installed[name].instances = append(d.installed[name].instances, instance)
		for other := range strings.SplitSeq(field("Provides"), ",") {
			d.provided[relatedName(other)] = name
		}
	}
	return d
}

// relatedName returns the package in an entry such as " python3:any (>= 3.9)".
func relatedName(entry string) string {
	entry = strings.TrimSpace(entry)
	if end := strings.IndexAny(entry, " :("); end >= 0 {
		return entry[:end]
	}
	return entry
}

// Unmet is a dependency that no installed package meets.
type Unmet struct{ Package, NeededBy string }

// Closure returns some packages with all that they depend on, and the dependencies that are not installed. It passes
// over each dependency for which follow is false.
func (d *Dpkg) Closure(roots []string, follow func(name string) bool) (packages []string, unmet []Unmet) {
	seen := map[string]bool{"": true}
	add := func(name string) {
		if !seen[name] {
			seen[name], packages = true, append(packages, name)
		}
	}
	for _, name := range roots {
		if d.installed[name] != nil {
			add(name)
		}
	}
	for i := 0; i < len(packages); i++ {
		for entry := range strings.SplitSeq(d.installed[packages[i]].depends, ",") {
			switch name, met := d.meeting(entry); {
			case !follow(name):
			case met:
				add(name)
			case !seen[name]:
				seen[name], unmet = true, append(unmet, Unmet{name, packages[i]})
			}
		}
	}
	return packages, unmet
}

// meeting returns the installed package that meets a dependency such as "a | b", or else its first alternative.
func (d *Dpkg) meeting(dependency string) (string, bool) {
	for alternative := range strings.SplitSeq(dependency, "|") {
		if name := relatedName(alternative); d.installed[name] != nil {
			return name, true
		} else if name != "" && d.provided[name] != "" {
			return d.provided[name], true
		}
	}
	first, _, _ := strings.Cut(dependency, "|")
	return relatedName(first), false
}

// Owner returns the package that lists a path, or "". It reads the lists of the likely packages first, and then
// those of the others for which mayOwn is true.
func (d *Dpkg) Owner(path string, likely []string, mayOwn func(name string) bool) string {
	paths := spellings(d.h, path)
	if i := slices.IndexFunc(likely, func(name string) bool { return d.lists(name, paths) }); i >= 0 {
		return likely[i]
	}
	for name := range d.installed {
		if mayOwn(name) && d.lists(name, paths) {
			return name
		}
	}
	return ""
}

func (d *Dpkg) lists(name string, paths []string) bool {
	return d.installed[name] != nil && slices.ContainsFunc(d.installed[name].instances, func(instance string) bool {
		list, _ := d.h.ReadFile(dpkgDir + "/info/" + instance + ".list")
		return slices.ContainsFunc(paths, func(path string) bool { return bytes.Contains(list, []byte("\n"+path+"\n")) })
	})
}

// Contents returns the record of those of a package's files for which keep is true. dpkg records no sizes.
func (d *Dpkg) Contents(name string, keep func(path string) bool) record.Set {
	const digestLength = 32
	set := record.Set{Package: name}
	for _, instance := range d.installed[name].instances {
		file := dpkgDir + "/info/" + instance + ".md5sums"
		sums, _ := d.h.ReadFile(file)
		before := len(set.Files)
		for line := range strings.SplitSeq(string(sums), "\n") {
			if len(line) > digestLength+2 && keep(line[digestLength+2:]) {
				digest, path := line[:digestLength], "/"+line[digestLength+2:]
				set.Files = append(set.Files, record.File{Path: path, Size: record.UnknownSize, Digest: digest})
			}
		}
		if len(set.Files) > before {
			if info, err := d.h.Stat(file); err == nil {
				set.Written = info.ModTime()
			}
		}
	}
	return set
}

// Installs reports whether dpkg puts a package's file in its place. It does not if a path-exclude rule or a diversion
// names the file, or another package has taken it over. A reinstall would not bring such a file back.
func (d *Dpkg) Installs(name, path string) bool {
	return !d.leftOut().MatchString(path) && d.lists(name, []string{path})
}

var pathExclude = regexp.MustCompile(`(?m)^\s*path-exclude[=\s]\s*"?([^"\s]+)`)

// readLeftOut returns a pattern for the excluded and the diverted paths. A path-include rule is ignored, which errs
// towards silence.
func (d *Dpkg) readLeftOut() *regexp.Regexp {
	patterns := []string{""}
	// In these rules a star also matches a slash.
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	for _, file := range append(d.h.Glob("/etc/dpkg/dpkg.cfg.d/*"), "/etc/dpkg/dpkg.cfg") {
		for _, m := range pathExclude.FindAllStringSubmatch(d.h.ReadText(file), -1) {
			patterns = append(patterns, wildcards.Replace(regexp.QuoteMeta(m[1])))
		}
	}
	for diversion := range slices.Chunk(text.Lines(d.h.ReadText(dpkgDir+"/diversions")), 3) {
		patterns = append(patterns, regexp.QuoteMeta(diversion[0]))
	}
	return regexp.MustCompile("^(?:" + strings.ToValidUTF8(strings.Join(patterns, "|"), ".") + ")$")
}

// Removal is a package that dpkg's log shows as removed, and that has not been installed since.
type Removal struct{ Package, Date string }

// Removals returns the removed packages, the latest first.
func (d *Dpkg) Removals() (removals []Removal) {
	for _, row := range slices.Backward(rows(d.h.ReadText("/var/log/dpkg.log.1")+d.h.ReadText("/var/log/dpkg.log"), 6)) {
		if name := relatedName(row[3]); row[2] == "remove" && d.installed[name] == nil {
			removals = append(removals, Removal{name, row[0]})
		}
	}
	return removals
}

package service

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
)

// rcSettings are the values that rc.conf, and the files that override it, give to one service. They are read and not
// run, so a value that the shell would compute counts as unset.
type rcSettings struct {
	// name is the service's, as in "salt_minion".
	name string
	// values and files are by the whole name of a variable. files has the one in which it was last set.
	values, files map[string]string
}

// readRCSettings reads the files in the order of load_rc_config in FreeBSD's rc.subr, where a later one wins.
func readRCSettings(h *host.Host, name string) rcSettings {
	paths := []string{"/etc/rc.conf", "/etc/rc.conf.local"}
	if listed := lookup(readAssignments(h, paths[0]), "rc_conf_files"); listed != "" {
		paths = append(paths, slices.DeleteFunc(strings.Fields(listed), func(path string) bool {
			return isComputed(path) || slices.Contains(paths, path)
		})...)
	}
	for _, dir := range []string{"/etc/rc.conf.d/", "/usr/local/etc/rc.conf.d/"} {
		// A service may have a file there, or a directory of files.
		paths = append(append(paths, dir+name), h.GlobIn(dir+name, "[^.]*")...)
	}
	s := rcSettings{name: name, values: map[string]string{}, files: map[string]string{}}
	for _, path := range paths {
		for _, assigned := range readAssignments(h, path) {
			variable, value, _ := strings.Cut(assigned, "=")
			s.values[variable], s.files[variable] = trailingComment.ReplaceAllString(value, ""), path
		}
	}
	return s
}

var trailingComment = regexp.MustCompile(`\s+#.*$`)

func isComputed(value string) bool { return strings.ContainsAny(value, "$`") }

// get returns a setting by the end of its name: "pidfile" for salt_minion_pidfile.
func (s rcSettings) get(setting string) string {
	if value := s.values[s.name+"_"+setting]; !isComputed(value) {
		return value
	}
	return ""
}

// enabledBy returns the file that enables the service, or "". The words for yes are those of checkyesno in rc.subr.
func (s rcSettings) enabledBy() string {
	if slices.Contains([]string{"yes", "true", "on", "1"}, strings.ToLower(s.get("enable"))) {
		return s.files[s.name+"_enable"]
	}
	return ""
}

// environment returns what rc.subr adds to the daemon's environment.
func (s rcSettings) environment(h *host.Host) (env []string) {
	if file := s.get("env_file"); file != "" {
		env = readAssignments(h, file)
	}
	return append(env, words(s.get("env"))...)
}

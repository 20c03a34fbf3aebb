package python

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

// Pip returns the version of the pip on the module path, and whether there is one.
func (s *Site) Pip() (string, bool) {
	c, ok := s.Find("pip")
	if !ok {
		return "", false
	}
	if version := s.sourceVersion(c); version != "" {
		return version, true
	}
	return s.VersionOf(c), true
}

// Exemption says why pip installs in spite of PEP 668's marker, or is empty when
// it refuses. It decides as pip does.
func (s *Site) Exemption() string {
	if version, _ := s.Pip(); satisfies(version, "<23") {
		return "pip " + version + " is older than that rule"
	}
	value, source := s.PipOption("break-system-packages")
	switch {
	case !PipTakesAsTrue(value):
		return ""
	case source == "PIP_BREAK_SYSTEM_PACKAGES":
		return "its environment overrides the rule"
	}
	return source + " overrides the rule"
}

// pipConfigs returns pip's configuration files. A later one overrides an earlier.
func (s *Site) pipConfigs() []string {
	named := s.host.Getenv("PIP_CONFIG_FILE")
	if named == "/dev/null" {
		return nil
	}
	files := []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf"}
	if home := s.host.Getenv("HOME"); home != "" && (named == "" || !s.host.Exists(named)) {
		config := s.host.Getenv("XDG_CONFIG_HOME")
		if config == "" {
			config = filepath.Join(home, ".config")
		}
		files = append(files, filepath.Join(home, ".pip/pip.conf"), filepath.Join(config, "pip/pip.conf"))
	}
	return append(files, filepath.Join(s.Prefix, "pip.conf"), named)
}

// pipSetting returns an option as `pip install` sees it, for which the section [install] overrides [global].
func pipSetting(config, option string) (string, bool) {
	values := map[string]string{}
	var section string
	for _, line := range text.Lines(config) {
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[]")
		} else if i := strings.IndexAny(line, "=:"); i > 0 && Normalize(strings.TrimSpace(line[:i])) == option {
			values[section] = strings.TrimSpace(line[i+1:])
		}
	}
	if value, ok := values["install"]; ok {
		return value, true
	}
	value, ok := values["global"]
	return value, ok
}

// PipTakesAsTrue reports whether a value turns on one of pip's switches, in a variable or in a configuration file.
func PipTakesAsTrue(value string) bool {
	return slices.Contains([]string{"y", "yes", "t", "true", "on", "1"}, strings.ToLower(value))
}

// VenvOf returns the virtual environment that an interpreter's path lies in,
// with the settings of its pyvenv.cfg. The interpreter need not exist.
func VenvOf(h *host.Host, python string) (dir string, settings map[string]string) {
	dir = filepath.Dir(filepath.Dir(python))
	config := filepath.Join(dir, "pyvenv.cfg")
	if !filepath.IsAbs(python) || !h.Exists(config) {
		return "", nil
	}
	settings = map[string]string{}
	for _, line := range text.Lines(h.ReadText(config)) {
		if key, value, ok := strings.Cut(line, "="); ok {
			settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return dir, settings
}

// UnattendedPip returns an environment for a pip that saltup runs. It is env, less the variables that would have pip look
// at, or install into, another place, and with those that keep pip from asking questions.
func UnattendedPip(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT"}, name)
	})
	return append(env, "PIP_USER=0", "PIP_NO_INPUT=1", "PIP_DISABLE_PIP_VERSION_CHECK=1")
}

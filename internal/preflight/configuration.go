package preflight

import (
	"regexp"
	"slices"

	"github.com/saltup/saltup/internal/preflight/uses"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// readConfiguration reads the settings of the master and the minion, then those of salt-proxy and salt-cloud.
func (s *survey) readConfiguration() {
	for _, config := range s.machine.configs() {
		s.unread = append(s.unread, config.Errors...)
		s.readSettings(config)
	}
	h := s.machine.host
	for _, pattern := range []string{"proxy", "proxy.d/*.conf", "cloud", "cloud.conf.d/*.conf", "cloud.providers",
		"cloud.providers.d/*.conf"} {
		for _, path := range h.GlobIn(s.machine.master.Dir, pattern) {
			if info, err := h.Stat(path); err == nil {
				s.readFile(tree{path: path}, info)
			}
		}
	}
}

// readSettings takes the uses from a role's merged settings, because one file can override another's.
// It takes their lines from the files.
func (s *survey) readSettings(config *saltconf.Config) {
	// The setting that each effective use is part of.
	effective := map[uses.Use]string{}
	for _, key := range config.Keys() {
		value, _ := config.Get(key)
		for _, use := range uses.InSettings(string(saltconf.Encode(map[string]any{key: value})), config.Role).Uses {
			use.Line = 0
			effective[use] = key
		}
	}
	placed := map[uses.Use]bool{}
	found := make([]uses.Found, len(config.Files))
	for i, path := range config.Files {
		for _, use := range uses.InSettings(s.machine.host.ReadText(path), config.Role).Uses {
			anywhere := use
			if anywhere.Line = 0; effective[anywhere] != "" {
				found[i].Uses, placed[anywhere] = append(found[i].Uses, use), true
			}
		}
	}
	// A use that comes through a YAML alias is on no line of its setting, so it gets the setting's first line.
	for use, key := range effective {
		if at := config.Where(key); !placed[use] {
			use.Line = at.Line
			i := slices.Index(config.Files, at.Path)
			found[i].Uses = append(found[i].Uses, use)
		}
	}
	for i, path := range config.Files {
		s.record(path, found[i])
	}
}

var configurationFile = regexp.MustCompile(
	`(?:^|/)(master|minion|proxy|cloud)(?:\.providers|\.conf)?(?:\.d/[^/]+\.conf)?(?:\.jinja2?|\.j2)?$`)

// cloudProviders matches the files of a folder from which a state fills cloud.providers.d.
var cloudProviders = regexp.MustCompile(`cloud[^/]*/(?:files/)?providers(?:\.d)?/[^/]+$`)

// configurationRole returns the role whose configuration a file is by its name, or "". State trees often hold
// the files that they put into /etc/salt.
func configurationRole(path string) string {
	m := configurationFile.FindStringSubmatch(path)
	switch {
	case m == nil && cloudProviders.MatchString(path):
		return salt.Cloud
	case m == nil:
		return ""
	case m[1] == "proxy":
		return salt.Minion
	}
	return m[1]
}

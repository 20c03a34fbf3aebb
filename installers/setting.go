package installers

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/saltconf"
)

// setting is one key of a role's configuration, or one grain. Each has a drop-in of its own,
// so that changing one never touches a file in which the user has edited another.
type setting struct {
	// role is the one whose configuration holds the setting: the minion, the master or the proxy.
	role, key string
	grain     bool
	// value has one of the types of saltconf.Value.
	value any
	// typed is the value as the user gave it. It is empty for a setting that saltup has worked out itself.
	typed string
}

// textSetting returns a setting whose value is one word, or a list of several.
func textSetting(role, key string, words ...string) setting {
	if len(words) == 1 {
		return setting{role: role, key: key, value: words[0]}
	}
	list := make([]any, len(words))
	for i, word := range words {
		list[i] = word
	}
	return setting{role: role, key: key, value: list}
}

// name says which setting it is, within a sentence.
func (s setting) name() string {
	if s.grain {
		return "the grain " + s.key
	}
	return fmt.Sprintf("the %s's %s", s.role, s.key)
}

func (s setting) isSameKeyAs(other setting) bool {
	return s.role == other.role && s.key == other.key && s.grain == other.grain
}

// isAddress is true of the settings that are text whatever they look like, and whose list is of no use merged with another.
func (s setting) isAddress() bool {
	return !s.grain && slices.Contains([]string{"master", "syndic_master", "id"}, s.key)
}

func (s setting) words() (words []string) {
	list, isList := s.value.([]any)
	if !isList {
		list = []any{s.value}
	}
	for _, item := range list {
		words = append(words, fmt.Sprint(item))
	}
	return words
}

func (s setting) shown() string {
	if s.isAddress() {
		return strings.Join(s.words(), ", ")
	}
	return saltconf.Shown(s.key, s.value)
}

// in returns the value that a configuration gives this setting.
func (s setting) in(config *saltconf.Config) (value any, set bool) {
	if !s.grain {
		return config.Get(s.key)
	}
	grains, _ := config.Get("grains")
	return grainIn(grains, s.key)
}

func grainIn(grains any, name string) (value any, set bool) {
	mapping, _ := grains.(map[string]any)
	value, set = mapping[name]
	return value, set
}

// matches compares the value in a configuration with this one.
func (s setting) matches(config *saltconf.Config, compare func(got, want any) bool) bool {
	if s.isAddress() {
		return slices.Equal(config.Strings(s.key), s.words())
	}
	got, set := s.in(config)
	return set && compare(got, s.value)
}

// The starts of the drop-ins' names. The master's address goes into the same file that bootstrap-salt.sh uses, so that
// whichever of the two programs ran last decides it.
const (
	settingPrefix = "99-saltup-"
	grainPrefix   = "99-saltup_grain-"
	masterFile    = "99-master-address"
)

// laterFile matches the end of the name of the file that takes over from one which the user has edited.
var laterFile = regexp.MustCompile(`_\d\d$`)

// fileName names the setting's drop-in, without its ending.
func (s setting) fileName() string {
	name := settingPrefix + s.key
	switch {
	case s.grain:
		name = grainPrefix + s.key
	case s.key == "master":
		return masterFile
	}
	if laterFile.MatchString(name) {
		name += "+"
	}
	return name
}

// settingOfFile is the reverse of fileName. It also takes the name of a later file.
func settingOfFile(role, name string) (s setting, ok bool) {
	name = strings.TrimSuffix(laterFile.ReplaceAllString(strings.TrimSuffix(name, ".conf"), ""), "+")
	if name == masterFile {
		return setting{role: role, key: "master"}, true
	}
	if key, isGrain := strings.CutPrefix(name, grainPrefix); isGrain {
		return setting{role: role, key: key, grain: true}, true
	}
	key, ok := strings.CutPrefix(name, settingPrefix)
	return setting{role: role, key: key}, ok
}

func (s setting) isSecret() bool { return !s.isAddress() && saltconf.IsSecret(s.key, s.value) }

func (s setting) mode() fs.FileMode {
	if s.isSecret() {
		return 0o600
	}
	return 0o644
}

var noiseLine = regexp.MustCompile(`(?m)^# [A-Z2-7]{26}\n`)

// encode returns the drop-in. present is what the file holds now.
func (s setting) encode(present []byte) []byte {
	data := []byte("# Written by saltup, which leaves this file alone once you edit it.\n")
	if s.isSecret() {
		// Anyone can read the file's digest in the receipt. With a random line in the file, that is of no use for guessing.
		noise := noiseLine.Find(present)
		if noise == nil {
			noise = []byte("# " + rand.Text()[:26] + "\n")
		}
		data = append(data, noise...)
	}
	if s.isAddress() {
		return append(data, saltconf.Encode(map[string]any{s.key: s.value})...)
	}
	// It all goes on one line. The scripts of Salt's packages take any line that starts with "user:" for the daemon's user.
	if s.grain {
		return fmt.Appendf(data, "grains: %s\n", saltconf.Inline(map[string]any{s.key: s.value}))
	}
	return fmt.Appendf(data, "%s: %s\n", saltconf.Inline(s.key), saltconf.Inline(s.value))
}

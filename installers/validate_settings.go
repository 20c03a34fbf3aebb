package installers

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// keyName matches a setting's key and a proxy's id, which become parts of file names.
var keyName = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// configRoles are the roles that have a configuration of their own.
var configRoles = []string{salt.Master, salt.Minion, salt.Proxy}

// parseKey reads [ROLE:]KEY, or the name of a grain.
func parseKey(field, word string, grain bool) (setting, error) {
	s := setting{role: salt.Minion, key: strings.TrimSpace(word), grain: grain}
	if role, key, found := strings.Cut(s.key, ":"); found && !grain && slices.Contains(configRoles, strings.ToLower(role)) {
		s.role, s.key = strings.ToLower(role), key
	}
	if keyName.MatchString(s.key) {
		return s, nil
	}
	// Only the start is quoted, since a mistyped argument may go on with a secret.
	if end := strings.IndexAny(word, ": ="); end >= 0 {
		word = word[:end+1] + "…"
	}
	advice := "It may follow master: or proxy:"
	if grain {
		advice = "A grain with parts is a mapping, as in rack={row: 4}"
	}
	return s, usagef(field, "Request.%s: %q is not a name: give letters, digits and any of _ . - alone. %s", field, word, advice)
}

// parseAssignment reads [ROLE:]KEY=VALUE. A mapping of grains gives one setting for each.
func parseAssignment(field, assignment string, grain bool) ([]setting, error) {
	word, typed, found := strings.Cut(assignment, "=")
	s, err := parseKey(field, word, grain)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, usagef(field, "Request.%s: %s has no value: give %[2]s=VALUE", field, word)
	case !utf8.ValidString(typed) || len(typed) > saltconf.MaxSize/8:
		return nil, usagef(field, "Request.%s: the value of %s is not UTF-8 text, or is too long", field, s.key)
	}
	s.typed, s.value = typed, saltconf.Argument(typed)
	option, _ := saltconf.OptionNamed(s.key)
	if got := saltconf.TypeOf(s.value); !grain && (got == saltconf.Integer || got == saltconf.Number) &&
		slices.Contains(option.Types, saltconf.Text) && !option.IsNumeric() {
		// An environment named 1.10 is not the number 1.1.
		s.value = strings.TrimSpace(typed)
	}
	if grain || s.key != "grains" || s.role != salt.Minion {
		return []setting{s}, nil
	}
	mapping, ok := s.value.(map[string]any)
	if !ok {
		return nil, usagef(field, "Request.%s: grains takes a mapping. Give each with Request.Grains NAME=VALUE", field)
	}
	var grains []setting
	for _, name := range slices.Sorted(maps.Keys(mapping)) {
		one, err := parseKey(field, name, true)
		if err != nil {
			return nil, err
		}
		one.value = mapping[name]
		grains = append(grains, one)
	}
	return grains, nil
}

// parseSettings returns the settings and the grains to set. Of two values for one key, the later counts.
func (r Request) parseSettings() (settings []setting, _ error) {
	for i, assignment := range slices.Concat(r.Settings, r.Grains) {
		field := map[bool]string{true: "Settings", false: "Grains"}[i < len(r.Settings)]
		parsed, err := parseAssignment(field, assignment, field == "Grains")
		if err != nil {
			return nil, err
		}
		for _, s := range parsed {
			settings = append(slices.DeleteFunc(settings, s.isSameKeyAs), s)
		}
	}
	return settings, nil
}

// parseRemovals returns the settings and the grains to take back.
func (r Request) parseRemovals() (removals []setting, _ error) {
	for i, word := range slices.Concat(r.RemoveSettings, r.RemoveGrains) {
		field := map[bool]string{true: "RemoveSettings", false: "RemoveGrains"}[i < len(r.RemoveSettings)]
		s, err := parseKey(field, word, field == "RemoveGrains")
		if err != nil {
			return nil, err
		}
		removals = append(slices.DeleteFunc(removals, s.isSameKeyAs), s)
	}
	return removals, nil
}

// settings and removals are for a request that has been checked.
func (r Request) settings() []setting {
	settings, _ := r.parseSettings()
	return settings
}

func (r Request) removals() []setting {
	removals, _ := r.parseRemovals()
	return removals
}

func (r *Request) checkSettings() error {
	settings, badSetting := r.parseSettings()
	removals, badRemoval := r.parseRemovals()
	if err := cmp.Or(badSetting, badRemoval); err != nil {
		return err
	}
	for _, s := range removals {
		switch {
		case s.key == "user" && !s.grain:
			return usagef("RemoveSettings", "Request.User root takes the user back, and gives Salt's files to root again")
		case slices.ContainsFunc(settings, s.isSameKeyAs) || r.fieldFor(s) != "":
			return usagef("", "the request both sets and removes %s: leave one of them out", s.name())
		}
	}
	for _, s := range settings {
		if field := r.fieldFor(s); field != "" {
			return usagef("Settings", "Request.Settings and Request.%s both set %s: leave one of them out", field, s.name())
		}
		if err := checkAddress(s); err != nil {
			return err
		}
	}
	return nil
}

// fieldFor names the field of this request, if any, that sets the same key as a setting.
func (r Request) fieldFor(s setting) string {
	switch signsIn := s.role != salt.Master; {
	case s.grain:
	case s.key == "user" && r.User != "":
		return "User"
	case s.key == "master" && signsIn && r.Master != "":
		return "Master"
	case s.key == "id" && s.role == salt.Minion && r.ID != "":
		return "ID"
	case s.key == "master_finger" && signsIn && r.MasterFinger != "":
		return "MasterFinger"
	case (s.key == "file_client" || s.key == "master_type") && s.role == salt.Minion && r.Masterless:
		return "Masterless"
	}
	return ""
}

// checkAddress checks a master or an id that came as a setting, just as if it had come in its own field.
func checkAddress(s setting) error {
	words := strings.Join(s.words(), ",")
	switch kind := saltconf.TypeOf(s.value); {
	case !s.isAddress() || strings.HasPrefix(words, "sdb://"):
		return nil
	case kind == saltconf.Mapping || kind == saltconf.Null || kind == saltconf.Boolean || words == "":
		return usagef("Settings", "Request.Settings: %s takes a name. Request.RemoveSettings takes a setting back", s.key)
	case s.key == "id":
		return (&Request{ID: words}).checkNames()
	}
	return (&Request{Master: words}).checkNames()
}

// sets reports whether the request gives the minion one of these keys as a setting, or takes one back.
func (r Request) sets(keys ...string) bool {
	return slices.ContainsFunc(slices.Concat(r.settings(), r.removals()), func(s setting) bool {
		return s.role == salt.Minion && !s.grain && slices.Contains(keys, s.key)
	})
}

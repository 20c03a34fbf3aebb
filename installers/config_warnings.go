package installers

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// warnOfMistake warns of a setting that Salt does not know, and of a value that is not what it seems. Salt itself would
// pass over either without a word.
func (c configuration) warnOfMistake(s setting) {
	got, typed := saltconf.TypeOf(s.value), strings.TrimSpace(s.typed)
	if (got == saltconf.Integer || got == saltconf.Number) && typed != "" && typed != saltconf.Inline(s.value) && !s.isSecret() {
		c.draft.warn("YAML reads %s, the value of %s, as the number %s. To keep it as text, put it in quotes: %s.",
			typed, s.name(), s.shown(), text.Command(s.key+`="`+typed+`"`))
	}
	if s.grain {
		return
	}
	side := s.role
	if side == salt.Proxy {
		side = salt.Minion
	}
	option, known := saltconf.OptionNamed(s.key)
	harm, wrong := option.Judge(side, s.value)
	switch nearest := saltconf.NearestOption(s.key); {
	// Modules name their own settings with a dot, as in mysql.host.
	case !known && (strings.Contains(s.key, ".") || slices.Contains(settingsOfModules, s.key)):
	case !known && nearest != "":
		c.draft.warn("Salt has no setting named %s. Did you mean %s?", s.key, nearest)
	case !known:
		c.draft.warn("Salt has no setting named %s, so it has no effect unless a module reads it.", s.key)
	case slices.Equal(option.Roles, []string{salt.Master}) && side == salt.Minion:
		c.draft.warn("%s is a setting of the master's, and the %s may pass over it. For the master, give master:%[1]s.", s.key, s.role)
	case slices.Equal(option.Roles, []string{salt.Minion}) && side == salt.Master:
		c.draft.warn("%s is a setting of the minion's, and the master may pass over it.", s.key)
	}
	if known && wrong {
		var types []string
		// Salt declares some types that it cannot use, such as text for a port.
		for _, t := range option.Types {
			if t != saltconf.Null && t != got {
				types = append(types, t.Phrase())
			}
		}
		effect := map[saltconf.Harm]string{
			saltconf.FailsLater: " Salt will fail when it comes to use it.", saltconf.Stops: " The " + s.role + " will not work with it.",
		}[harm]
		c.draft.warn("The value for %s is %s, and Salt expects %s.%s", s.name(), got.Phrase(),
			cmp.Or(text.List(types, "or"), "another type"), effect)
	}
}

// settingsOfModules are documented settings that Salt's table of options lacks, because a module or a loader reads them.
var settingsOfModules = []string{
	"proxy", "grains", "mine_functions", "include", "providers", "rest_cherrypy", "rest_tornado", "rest_wsgi", "vault",
}

// usersSources returns the places, other than saltup's own drop-ins, that give a setting another value.
func (c configuration) usersSources(s setting) (sources []saltconf.Source) {
	config := c.config(s.role)
	all := config.Sources(s.key)
	if s.grain {
		all = config.StaticGrain(s.key)
		for _, source := range config.Sources("grains") {
			if value, set := grainIn(source.Value, s.key); set {
				all = append(all, saltconf.Source{Position: source.Position, Value: value})
			}
		}
	}
	return slices.DeleteFunc(all, func(source saltconf.Source) bool {
		return c.receipt.Made(c.h, source.Path) || saltconf.Equal(source.Value, s.value)
	})
}

// warnOfConflicts says what a drop-in that is about to be written does to the user's own settings, and they to it.
func (c configuration) warnOfConflicts(s setting, path string) {
	config := c.config(s.role)
	mainFile := filepath.Join(config.Dir, s.role)
	for _, source := range c.usersSources(s) {
		isDropIn := filepath.Dir(source.Path) == filepath.Dir(path)
		theirs, kind := saltconf.Shown(s.key, source.Value), saltconf.TypeOf(s.value)
		switch {
		case source.Path == path:
		case isDropIn && kind == saltconf.TypeOf(source.Value) && (kind == saltconf.List || kind == saltconf.Mapping):
			c.draft.warn("%s also sets %s, to %s. Salt merges the two values.", source.Position, s.name(), theirs)
		case source.Path == mainFile, source.Path == config.GrainsFile(), isDropIn && source.Path < path:
			c.draft.warn("%s sets %s to %s. The new value overrides that, and your file stays as it is.", source.Position, s.name(), theirs)
		default:
			c.draft.warn("%s sets %s to %s, which will override the new value.", source.Position, s.name(), theirs)
		}
	}
	// Salt merges the grains of drop-ins with each other, but lets them replace all those of the main file.
	if s.grain && config.Where("grains").Path == mainFile {
		grains, _ := config.Get("grains")
		if mapping, _ := grains.(map[string]any); len(mapping) > 0 {
			c.draft.warnOnce("The grains of %s (%s) stop counting once a drop-in has any. To keep them, move them to a file in %s.",
				config.Where("grains"), text.List(slices.Sorted(maps.Keys(mapping)), "and"), filepath.Dir(path))
		}
	}
}

func (c configuration) overriddenFinding(s setting) doctor.Finding {
	config := c.config(s.role)
	f := doctor.Finding{
		Kind: doctor.Configuration, Severity: doctor.Warning, Subject: s.key,
		Summary: fmt.Sprintf("The %s does not use the %s that was asked for.", s.role, s.key),
		Advice: fmt.Sprintf("Salt does not get it from saltup's file in %s/%s.d. Check that file, and the default_include setting.",
			config.Dir, s.role),
	}
	if sources := c.usersSources(s); len(sources) > 0 {
		last := sources[len(sources)-1]
		s.value = last.Value
		f.Evidence = []string{fmt.Sprintf("%s sets it to %s", last.Position, s.shown())}
		f.Advice = "Your own setting wins, and saltup does not rewrite it. Change or remove that line."
	}
	return f
}

package saltconf

import (
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/salt"
)

// Harm is what a value of the wrong type does to a daemon.
type Harm int

// The degrees of harm, least first.
const (
	// Tolerated means that Salt is not known to fail on the value.
	Tolerated Harm = iota
	// FailsLater means that Salt may start and answer, but cannot use the value when it comes to need it.
	FailsLater
	// Stops means that the daemon does not start, or answers no job.
	Stops
)

// Mistype is a setting whose value has the wrong type.
type Mistype struct {
	Option
	Position
	Value any
	Harm  Harm
}

// Mistypes returns the settings that have a value of the wrong type, in order of name.
func (c *Config) Mistypes() []Mistype {
	var found []Mistype
	role := salt.RoleNamed(c.Role).ConfigRole
	if role == salt.Proxy {
		role = salt.Minion
	}
	for _, name := range c.Keys() {
		option, known := OptionNamed(name)
		if !known {
			continue
		}
		s := c.settings[name]
		if harm, wrong := option.Judge(role, s.value); wrong {
			found = append(found, Mistype{option, s.Position, s.value, harm})
		}
	}
	return found
}

// Judge says whether a value is wrong in the configuration of salt.Minion or salt.Master, and what harm it does there.
func (o Option) Judge(role string, value any) (harm Harm, wrong bool) {
	got := TypeOf(value)
	switch s, _ := value.(string); {
	case strings.HasPrefix(s, "sdb://"):
		return Tolerated, false
	case slices.Contains(o.breaks[role], got) && !isEmptyCollection(value):
		return Stops, true
	// A name with nothing after it is what remains when the lines under it are commented out.
	case o.Accepts(value), got == Null, isFalse(value):
		return Tolerated, false
	case !slices.Contains(o.Roles, role):
		return Tolerated, true
	case o.IsNumeric() && (got == Text || got == List || got == Mapping),
		got == List && slices.Equal(o.Types, []Type{Mapping}):
		return FailsLater, true
	}
	return Tolerated, true
}

// isEmptyCollection is true of [] and "". Python loops over them as it does over an empty mapping, so they often work.
func isEmptyCollection(value any) bool { return value != nil && value != false && isFalse(value) }

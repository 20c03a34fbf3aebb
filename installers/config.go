package installers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// setting is one key of a role's configuration. Each has a drop-in of its own,
// so that changing one never touches a file in which the user has edited another.
type setting struct {
	role, key string
	values    []string
}

// configuration adds the steps that write Salt's settings, and that place the files which the caller supplies.
type configuration struct {
	*machine
	draft *draft
}

func (c configuration) addSteps(req Request, roles roleChoice) {
	for _, file := range req.Files {
		for _, file.Path = range suppliedPaths(c.h, c.configDir, file) {
			c.addSuppliedFile(file)
		}
	}
	masters, hasFiles := req.masters(), len(req.Files) > 0
	for _, name := range roles.asked {
		if role := salt.RoleNamed(name); role.MasterSetting != "" && len(masters) > 0 {
			c.addSetting(setting{role.ConfigRole, role.MasterSetting, masters}, hasFiles, role.ConfigRole, name)
		}
	}
	if req.ID != "" {
		c.addSetting(setting{salt.Minion, "id", []string{req.ID}}, hasFiles, salt.Minion)
	}
	if hasFiles {
		// The supplied files may mend whatever the warnings below would be about.
		return
	}
	c.warnOfUnreadableFiles(roles.all)
	c.warnOfSavedFiles(roles.all)
	if slices.Contains(roles.asked, salt.Minion) && len(masters) == 0 {
		config := c.config(salt.Minion)
		if _, set := config.Get("master"); !set && !config.Masterless() {
			c.draft.warn("No master is configured, so the minion will look for a host named \"salt\". Request.Master names another.")
		}
	}
}

// warnOfUnreadableFiles warns of broken files before a restart makes a running daemon read them.
// It passes over a lack of permission, which a dry run by an ordinary user is bound to meet.
func (c configuration) warnOfUnreadableFiles(roles []string) {
	for _, role := range []string{salt.Master, salt.Minion} {
		if !slices.Contains(roles, role) {
			continue
		}
		for _, fault := range c.config(role).Errors {
			if !errors.Is(fault, fs.ErrPermission) {
				c.draft.warn("Salt cannot use %v. Mend that file, or the %s may not start.", fault, role)
			}
		}
	}
}

// fileName names the setting's drop-in. The master's address goes into the same file that
// bootstrap-salt.sh uses, so that whichever of the two programs ran last decides it.
func (s setting) fileName() string {
	if s.key == "master" {
		return "99-master-address"
	}
	return "99-saltup-" + s.key
}

// bootstrapLine is all that bootstrap-salt.sh puts in that file.
var bootstrapLine = regexp.MustCompile(`^master: \S+\n*$`)

func (s setting) encode() []byte {
	var value any = s.values
	if len(s.values) == 1 {
		value = s.values[0]
	}
	const header = "# Written by saltup, which leaves this file alone once you edit it.\n"
	return append([]byte(header), saltconf.Encode(map[string]any{s.key: value})...)
}

// addSetting writes a setting to its drop-in. hasFiles says that the request also supplies files.
func (c configuration) addSetting(s setting, hasFiles bool, restart ...string) {
	data := s.encode()
	path, edited := c.dropIn(s, data)
	inForce := func() bool { return slices.Equal(c.config(s.role).Strings(s.key), s.values) }
	written := func() bool { return edited || c.holds(path, data) }
	if written() && !inForce() {
		c.draft.report(c.overriddenFinding(s))
	}
	c.draft.add(plan.Step{
		Title:   fmt.Sprintf("Set the %s's %s to %s", s.role, s.key, strings.Join(s.values, ", ")),
		Details: []string{path}, Removes: []string{path},
		// A setting that is already in force needs no drop-in, unless a supplied file may be about to change it.
		Done: func(context.Context) bool { return written() || (inForce() && !hasFiles) },
		Apply: func(_ context.Context, tx *plan.Tx) error {
			if err := tx.WriteFile(path, data, 0o644); err != nil {
				return err
			}
			if !inForce() {
				c.draft.report(c.overriddenFinding(s))
			}
			return nil
		},
	}, restart...)
}

// dropIn returns the file for a setting. Once the user has edited one, a new
// value goes into the next, which Salt reads later. edited is true when the file
// got this very value from saltup, and what it says now is the user's choice.
func (c configuration) dropIn(s setting, data []byte) (path string, edited bool) {
	name := func(n int) string {
		base := fmt.Sprintf("%s/%s.d/%s", c.configDir, s.role, s.fileName())
		if n > 1 {
			base += fmt.Sprintf("_%02d", n)
		}
		return base + ".conf"
	}
	last := 1
	for c.h.Occupied(name(last + 1)) {
		last++
	}
	now, _ := c.h.ReadFile(name(last))
	switch {
	case !c.h.Occupied(name(last)) || c.receipt.Made(c.h, name(last)) || bytes.Equal(now, data):
		return name(last), false
	case c.receipt.Wrote(name(last), data):
		return name(last), true
	case c.receipt.Files[name(last)] == "" && bootstrapLine.MatchString(text.Decode(now)):
		return name(last), false
	}
	return name(last + 1), false
}

func (c configuration) overriddenFinding(s setting) doctor.Finding {
	config := c.config(s.role)
	f := doctor.Finding{
		Kind: doctor.Configuration, Severity: doctor.Warning, Subject: s.key,
		Summary: fmt.Sprintf("The %s does not use the %s that was asked for.", s.role, s.key),
		Advice: fmt.Sprintf("Salt does not get it from saltup's file in %s/%s.d. Check that file, and the default_include setting.",
			config.Dir, s.role),
	}
	if where := config.Where(s.key); where.Path != "" {
		f.Evidence = []string{fmt.Sprintf("%s sets it to %s", where, strings.Join(config.Strings(s.key), ", "))}
		f.Advice = "Your own setting wins, and saltup does not rewrite it. Change or remove that line."
	}
	return f
}

package installers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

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
			c.addSetting(textSetting(role.ConfigRole, role.MasterSetting, masters...), hasFiles, role.ConfigRole, name)
		}
	}
	if req.ID != "" {
		c.addSetting(textSetting(salt.Minion, "id", req.ID), hasFiles, salt.Minion)
	}
	c.addRequested(req, roles)
	if hasFiles {
		// The supplied files may mend whatever the warnings below would be about.
		return
	}
	c.warnOfUnreadableFiles(roles.all)
	c.warnOfSavedFiles(roles.all)
	if slices.Contains(roles.asked, salt.Minion) && len(masters) == 0 && !roles.masterless &&
		!req.sets("master", "master_type", "file_client") {
		config := c.config(salt.Minion)
		if _, set := config.Get("master"); !set && !config.Masterless() {
			c.draft.warn("No master is configured, so the minion will look for a host named \"salt\". Request.Master names another.")
		}
	}
}

// addRequested adds the settings other than the master and the id, and takes back those that are to go.
func (c configuration) addRequested(req Request, roles roleChoice) {
	settings := req.settings()
	for _, s := range settings {
		c.warnOfMistake(s)
	}
	if req.Masterless {
		settings = append(settings, masterlessSettings()...)
	} else if slices.Contains(roles.asked, salt.Minion) {
		c.addEndOfMasterless(req)
	}
	for _, name := range roles.asked {
		if role := salt.RoleNamed(name); role.MasterSetting != "" && req.MasterFinger != "" {
			settings = append(settings, c.fingerSetting(req, role))
		}
	}
	for _, s := range req.removals() {
		c.addRemoval(s, roles.readersOf(s.role)...)
	}
	for _, s := range settings {
		c.addSetting(s, len(req.Files) > 0, roles.readersOf(s.role)...)
	}
	c.addUserSettings(req, roles)
}

// fingerSetting returns the setting that holds a role to its master's key. Salt takes the fingerprint with the role's own
// hash_type, so one that was taken with another could never match.
func (c configuration) fingerSetting(req Request, role salt.Role) setting {
	hash := cmp.Or(c.config(role.Name).String("hash_type"), "sha256")
	if size := digestSizes[hash]; size != 0 && size != strings.Count(req.MasterFinger, ":")+1 && !req.sets("hash_type") {
		c.draft.warn("Request.MasterFinger is no fingerprint by %s, which is the %s's hash_type, so it will refuse its master. "+
			"Set the same hash_type as the master has.", hash, role.Name)
	}
	return textSetting(role.ConfigRole, strings.TrimSuffix(role.MasterSetting, "_master")+"_finger", req.MasterFinger)
}

// warnOfUnreadableFiles warns of broken files before a restart makes a running daemon read them.
// It passes over a lack of permission, which a dry run by an ordinary user is bound to meet.
func (c configuration) warnOfUnreadableFiles(roles []string) {
	for _, role := range configRoles {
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

// bootstrapLine is all that bootstrap-salt.sh puts in that file.
var bootstrapLine = regexp.MustCompile(`^master: \S+\n*$`)

// addSetting writes a setting to its drop-in. hasFiles says that the request also supplies files.
func (c configuration) addSetting(s setting, hasFiles bool, restart ...string) {
	path, data, edited := c.dropIn(s)
	written := func() bool { return edited || c.holds(path, data) }
	reportIfOverridden := func() {
		if !s.matches(c.config(s.role), saltconf.Covers) {
			c.draft.report(c.overriddenFinding(s))
		}
	}
	// A setting that is already in force needs no drop-in, unless a supplied file may be about to change it. A grain always
	// gets one, because another grain's drop-in would hide the main file's.
	done := func(context.Context) bool {
		return written() || (!hasFiles && !s.grain && s.matches(c.config(s.role), saltconf.Equal))
	}
	if written() {
		reportIfOverridden()
	} else if !hasFiles && !done(context.Background()) {
		c.warnOfConflicts(s, path)
	}
	c.draft.add(plan.Step{
		Title: fmt.Sprintf("Set %s to %s", s.name(), s.shown()), Details: []string{path}, Removes: []string{path}, Done: done,
		Apply: func(_ context.Context, tx *plan.Tx) error {
			err := tx.WriteFile(path, data, s.mode())
			if err == nil {
				reportIfOverridden()
			}
			return err
		},
	}, restart...)
}

// dropIn returns the file for a setting, and its contents. Once the user has edited one, a new
// value goes into the next, which Salt reads later. edited is true when the file
// got this very value from saltup, and what it says now is the user's choice.
func (c configuration) dropIn(s setting) (path string, data []byte, edited bool) {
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
	switch data = s.encode(now); {
	case !c.h.Occupied(name(last)) || c.isUnedited(name(last)) || bytes.Equal(now, data):
		return name(last), data, false
	case c.receipt.Wrote(name(last), data):
		return name(last), data, true
	case c.receipt.Files[name(last)] == "" && bootstrapLine.MatchString(text.Decode(now)):
		return name(last), data, false
	}
	return name(last + 1), data, false
}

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
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// setting is one key of a role's configuration. Each has a drop-in of its own,
// so that changing one never touches a file in which the user has edited another.
type setting struct {
	role, key string
	values    []string
}

func (j *job) addConfiguration() {
	for _, file := range j.req.Files {
		for _, file.Path = range suppliedPaths(j.h, j.configDir(), file) {
			j.addSuppliedFile(file)
		}
	}
	masters, isMinion := j.req.masters(), slices.Contains(j.asked, "minion")
	if len(masters) > 0 && slices.Contains(j.asked, "syndic") {
		j.addSetting(setting{"master", "syndic_master", masters}, "master", "syndic")
	}
	if len(masters) > 0 && isMinion {
		j.addSetting(setting{"minion", "master", masters}, "minion")
	}
	if j.req.ID != "" {
		j.addSetting(setting{"minion", "id", []string{j.req.ID}}, "minion")
	}
	if len(j.req.Files) == 0 {
		j.warnOfUnreadableFiles()
		j.Plan.Warnings = append(j.Plan.Warnings, savedConfigWarnings(j.h, j.platform.PackageManager, j.configDir(), j.roles)...)
	}
	if isMinion && len(masters)+len(j.req.Files) == 0 {
		config := j.config("minion")
		if _, set := config.Get("master"); !set && !config.Masterless() {
			j.warn("No master is configured, so the minion will look for a host named \"salt\". --master names another.")
		}
	}
}

// warnOfUnreadableFiles speaks before a restart makes a running daemon read them.
// A dry run by an ordinary user may merely lack the right to.
func (j *job) warnOfUnreadableFiles() {
	for _, role := range []string{"master", "minion"} {
		if !slices.Contains(j.roles, role) {
			continue
		}
		for _, fault := range j.config(role).Errors {
			if !errors.Is(fault, fs.ErrPermission) {
				j.warn("Salt cannot use %v. Mend that file, or the %s may not start.", fault, role)
			}
		}
	}
}

func (j *job) config(role string) *saltconf.Config { return saltconf.Read(j.h, j.configDir(), role) }

// fileName gives the master the file that bootstrap-salt.sh uses, so that
// whichever of the two ran last counts.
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
	return append([]byte("# Written by saltup, which leaves this file alone once you edit it.\n"), saltconf.Encode(map[string]any{s.key: value})...)
}

func (j *job) addSetting(s setting, restart ...string) {
	data := s.encode()
	path, edited := j.dropIn(s, data)
	inForce := func() bool { return slices.Equal(j.config(s.role).Strings(s.key), s.values) }
	written := func() bool { return edited || j.holds(path, data) }
	if written() && !inForce() {
		j.Findings = append(j.Findings, j.overridden(s))
	}
	j.add(plan.Step{
		Title:   fmt.Sprintf("Set the %s's %s to %s", s.role, s.key, strings.Join(s.values, ", ")),
		Details: []string{path}, Removes: []string{path},
		// A file of the caller's that is yet to be placed could change what is in force.
		Done: func(context.Context) bool { return written() || (inForce() && len(j.req.Files) == 0) },
		Apply: func(_ context.Context, tx *plan.Tx) error {
			if err := tx.WriteFile(path, data, 0o644); err != nil {
				return err
			}
			if !inForce() {
				j.Findings = append(j.Findings, j.overridden(s))
			}
			return nil
		},
	}, restart...)
}

// dropIn returns the file for a setting. Once the user has edited one, a new
// value goes into the next, which Salt reads later. edited is true when the file
// got this very value from saltup, and what it says now is the user's choice.
func (j *job) dropIn(s setting, data []byte) (path string, edited bool) {
	name := func(n int) string {
		base := fmt.Sprintf("%s/%s.d/%s", j.configDir(), s.role, s.fileName())
		if n > 1 {
			base += fmt.Sprintf("_%02d", n)
		}
		return base + ".conf"
	}
	last := 1
	for j.h.Occupied(name(last + 1)) {
		last++
	}
	now, _ := j.h.ReadFile(name(last))
	switch {
	case !j.h.Occupied(name(last)) || j.receipt.Made(j.h, name(last)) || bytes.Equal(now, data):
		return name(last), false
	case j.receipt.Wrote(name(last), data):
		return name(last), true
	case j.receipt.Files[name(last)] == "" && bootstrapLine.MatchString(text.Decode(now)):
		return name(last), false
	}
	return name(last + 1), false
}

func (j *job) overridden(s setting) doctor.Finding {
	config := j.config(s.role)
	f := doctor.Finding{
		Kind: doctor.Configuration, Severity: doctor.Warning, Subject: s.key,
		Summary: fmt.Sprintf("The %s does not use the %s that was asked for.", s.role, s.key),
		Advice:  fmt.Sprintf("Salt does not get it from saltup's file in %s/%s.d. Check that file, and the default_include setting.", config.Dir, s.role),
	}
	if where := config.Where(s.key); where.Path != "" {
		f.Evidence = []string{fmt.Sprintf("%s sets it to %s", where, strings.Join(config.Strings(s.key), ", "))}
		f.Advice = "Your own setting wins, and saltup does not rewrite it. Change or remove that line."
	}
	return f
}

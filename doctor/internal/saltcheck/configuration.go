package saltcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// CheckConfiguration finds the configuration files that Salt cannot read, or cannot use.
func (setup *Setup) CheckConfiguration(ctx context.Context) (issues []check.Issue, skipped error) {
	daemons := setup.daemons()
	// salt-call and salt-ssh read these two files even where no daemon runs.
	for _, role := range []string{salt.Master, salt.Minion} {
		if len(setup.request.Roles) == 0 && !slices.ContainsFunc(daemons, func(d saltDaemon) bool { return d.role == role }) {
			for _, err := range setup.config(role).Errors {
				if !errors.Is(err, fs.ErrPermission) {
					issues = append(issues, unusableConfiguration(err))
				}
			}
		}
	}
	for _, d := range daemons {
		errs := slices.Clone(d.config.Errors)
		if _, err := d.config.Masters(); err != nil && hasMaster(d) {
			bad, _ := errors.AsType[*saltconf.Error](err)
			errs = append(errs, bad)
		}
		for _, err := range errs {
			if errors.Is(err, fs.ErrPermission) {
				skipped = check.Skip("needs root to read " + err.Path)
			} else {
				issues = append(issues, unusableConfiguration(err))
			}
		}
		issues = slices.Concat(issues, setup.wrongTypes(d), brokenGrainsFile(d), setup.gitFaults(ctx, d), setup.accessFaults(ctx, d))
	}
	return issues, skipped
}

// unusableConfiguration reports a file that Salt cannot parse. It never quotes the line, which may hold a password.
func unusableConfiguration(err *saltconf.Error) check.Issue {
	return check.Issue{Finding: finding.Finding{
		Kind: finding.Configuration, Severity: finding.Error, Subject: err.Path,
		Summary: "Salt cannot use " + err.Error(),
		Advice: "Correct the file and restart the daemon. " +
			"Until then a minion does not start, and a master at best goes on without every setting in that file.",
	}}
}

// wrongTypes reports the settings whose value has the wrong type. A syndic and an API read the files of the master and
// the minion, whose findings cover them.
func (setup *Setup) wrongTypes(d saltDaemon) []check.Issue {
	if salt.RoleNamed(d.role).ConfigRole != d.role {
		return nil
	}
	var issues []check.Issue
	for _, wrong := range d.config.Mistypes() {
		found := finding.Finding{
			Kind: finding.Configuration, Severity: finding.Info, Subject: wrong.Path,
			Summary: fmt.Sprintf("%s: %s must be %s, and is %s", wrong.Position, wrong.Name, wantedTypes(wrong.Option), givenValue(wrong)),
			Advice:  "Salt is not known to fail on it, but may not read it as you meant. ",
		}
		switch wrong.Harm {
		case saltconf.Stops:
			found.Severity, found.Advice = finding.Error, d.name+" cannot work with that value, though its process may stay alive. "
		case saltconf.FailsLater:
			found.Severity, found.Advice = finding.Warning, d.name+" may start, but cannot use that value when it comes to need it. "
		}
		found.Advice += correction(wrong) + ", and restart " + d.name + "."
		issues = append(issues, check.Issue{Finding: found})
	}
	return issues
}

func wantedTypes(option saltconf.Option) string {
	var phrases []string
	for _, t := range option.Types {
		// Where a number may also be text, that text must be its digits.
		if t != saltconf.Null && (t != saltconf.Text || !option.IsNumeric()) {
			phrases = append(phrases, t.Phrase())
		}
	}
	return text.List(phrases, "or")
}

// givenValue quotes only what was meant as a number, since other values may be passwords.
func givenValue(wrong saltconf.Mistype) string {
	if s, ok := wrong.Value.(string); ok && wrong.IsNumeric() {
		return fmt.Sprintf("the text %.40q", s)
	}
	return saltconf.TypeOf(wrong.Value).Phrase()
}

func correction(wrong saltconf.Mistype) string {
	switch got := saltconf.TypeOf(wrong.Value); {
	case got == saltconf.Null:
		return "Give it a value or remove the line"
	case wrong.IsNumeric():
		return "Write a bare number, with no unit and no quotes"
	case got == saltconf.List && slices.Contains(wrong.Types, saltconf.Mapping):
		return `Write indented "name: value" lines under it, with no dashes`
	}
	return "Correct the value"
}

// brokenGrainsFile reports a grains file that the minion skips, with one line in its log.
func brokenGrainsFile(d saltDaemon) []check.Issue {
	if d.role != salt.Minion {
		return nil
	}
	err := d.config.GrainsError()
	if err == nil {
		return nil
	}
	found := unusableConfiguration(err)
	found.Advice = "The minion runs without every grain in that file, so jobs and top files that target them pass it over. " +
		"Correct the file and restart " + d.name + "."
	return []check.Issue{found}
}

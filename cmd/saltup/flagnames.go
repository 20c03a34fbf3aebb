package main

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/plan"
)

// flagNames maps the fields that installers and doctor name in their messages, such as "Request.From", to what a user types.
type flagNames map[string]string

// installFlagNames returns the names for `install` and `uninstall`. Other commands share their flags.
func installFlagNames() flagNames {
	return flagNames{
		"Request.Version": "VERSION", "Request.Method": "--method", "Request.Roles": "--role", "Request.Master": "--master",
		"Request.ID": "--id", "Request.Repo": "--repo", "Request.KeyFingerprint": "--key-fingerprint", "Request.From": "--from",
		"Request.SHA256": "--sha256", "Request.GitRef": "--git", "Request.GitURL": "--git-url", "Request.Python": "--python",
		"Request.IndexURL": "--index-url", "Request.Pip": "--pip", "Request.NoStart": "--no-start", "Request.Settle": "--settle",
		"Request.Wait": "--wait", "Request.RemoveRoles": "--remove-role", "Request.Root": "--root", "Removal.Purge": "--purge",
		"Request.Settings": "--set", "Request.RemoveSettings": "--unset", "Request.Grains": "--grain",
		"Request.RemoveGrains": "--remove-grain", "Request.MasterFinger": "--master-finger", "Request.User": "--user",
		"Request.Proxies": "--proxy-id", "Request.RemoveProxies": "--remove-proxy", "Request.Masterless": "--masterless",
	}
}

// fieldOrQuotation also matches quotations, so that a user's own text in one is left as it is.
var fieldOrQuotation = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|\b(?:Request|Removal|File|Options)\.[A-Z]\w*`)

func (names flagNames) inText(message string) string {
	return fieldOrQuotation.ReplaceAllStringFunc(message, func(match string) string { return cmp.Or(names[match], match) })
}

func (names flagNames) inList(messages []string) []string {
	messages = slices.Clone(messages)
	for i, message := range messages {
		messages[i] = names.inText(message)
	}
	return messages
}

// rewordedError is an error with another message. Its cause can still be found with errors.Is and errors.As.
type rewordedError struct {
	message string
	cause   error
}

func (e rewordedError) Error() string { return e.message }
func (e rewordedError) Unwrap() error { return e.cause }

func (names flagNames) inError(err error) error {
	if err == nil {
		return nil
	}
	return rewordedError{names.inText(err.Error()), err}
}

// inPlan rewords a plan's notes and warnings, and the errors that its steps will return.
func (names flagNames) inPlan(p installers.Plan) installers.Plan {
	p.Notes, p.Warnings, p.Steps = names.inList(p.Notes), names.inList(p.Warnings), slices.Clone(p.Steps)
	for i, step := range p.Steps {
		p.Steps[i].Apply = func(ctx context.Context, tx *plan.Tx) error { return names.inError(step.Apply(ctx, tx)) }
	}
	return p
}

func (names flagNames) inFindings(findings []doctor.Finding) []doctor.Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		findings[i].Advice, findings[i].Evidence = names.inText(f.Advice), names.inList(f.Evidence)
	}
	return findings
}

// rebuild is installers.Rebuild for the doctor's repairs.
func rebuild(ctx context.Context) (installers.Plan, error) {
	p, err := installers.Rebuild(ctx)
	return installFlagNames().inPlan(p), installFlagNames().inError(err)
}

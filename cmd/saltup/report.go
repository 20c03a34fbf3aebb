package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/internal/text"
	"github.com/saltup/saltup/internal/ui"
)

// reportOptions say how findings are written, and which of them fail the run.
type reportOptions struct {
	format choice[ui.Format]
	json   bool
	failOn choice[doctor.Severity]
	ignore ignoreList
}

// addFlags adds --format, --json, --fail-on and --ignore.
func (o *reportOptions) addFlags(cmd *cobra.Command) {
	o.addVerdictFlags(cmd)
	o.format.add(cmd, "format", "write the report as `FORMAT`", ui.Formats()...)
	cmd.Flags().BoolVar(&o.json, "json", false, "the same as --format json")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if o.json && cmd.Flags().Changed("format") && o.format.value != ui.JSON {
			return usagef("--json and --format %s ask for different formats: give one of them", o.format.value)
		}
		return nil
	}
}

// addVerdictFlags adds only --fail-on and --ignore.
func (o *reportOptions) addVerdictFlags(cmd *cobra.Command) {
	o.failOn.add(cmd, "fail-on", "exit 1 on a finding of this `SEVERITY` or worse", doctor.Error, doctor.Warning)
	cmd.Flags().Var(&o.ignore, "ignore", "list the findings of `KIND[:SUBJECT]`, but neither fail on them nor repair them (repeatable)")
	_ = cmd.RegisterFlagCompletionFunc("ignore", cobra.FixedCompletions(words(doctor.Kinds()), cobra.ShellCompDirectiveNoFileComp))
}

func (o reportOptions) chosenFormat() ui.Format {
	if o.json {
		return ui.JSON
	}
	return cmp.Or(o.format.value, ui.Text)
}

// judge returns the report with --ignore and --fail-on applied.
func (o reportOptions) judge(r ui.Report) ui.Report {
	r.FailOn, r.Findings = o.failOn.value, slices.Clone(r.Findings)
	for i, f := range r.Findings {
		r.Findings[i].Ignored = f.Ignored || o.ignore.accepts(f)
	}
	return r
}

// report writes a report, and returns the error that decides the command's exit status.
func (a *app) report(o reportOptions, r ui.Report, failure error) error {
	r = o.judge(r)
	a.documented = true
	unwritten := a.term.Report(o.chosenFormat(), r, failure)
	return exitStatus(r, cmp.Or(failure, unwritten))
}

func exitStatus(r ui.Report, failure error) error {
	if _, wrong := errors.AsType[*doctor.InputError](failure); wrong {
		return usageError{failure}
	}
	if failure == nil && r.Failed() {
		return errReported
	}
	return failure
}

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   T
	allowed []T
}

// add registers the choice as a flag of cmd. The first allowed word is the default.
func (c *choice[T]) add(cmd *cobra.Command, name, usage string, allowed ...T) {
	c.value, c.allowed = allowed[0], allowed
	cmd.Flags().Var(c, name, usage+": "+text.List(words(allowed), "or"))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words(allowed), cobra.ShellCompDirectiveNoFileComp))
}

func (c *choice[T]) String() string { return string(c.value) }
func (c *choice[T]) Type() string   { return "word" }

func (c *choice[T]) Set(word string) error {
	value := T(strings.ToLower(word))
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("give %s", text.List(words(c.allowed), "or"))
	}
	c.value = value
	return nil
}

func words[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

// ignoreList is the value of --ignore. Each entry is a finding with only its kind, and perhaps its subject, filled in.
type ignoreList []doctor.Finding

func (l *ignoreList) Type() string { return "list" }

func (l *ignoreList) String() string {
	var labels []string
	for _, f := range *l {
		labels = append(labels, ui.Label(f))
	}
	return strings.Join(labels, ",")
}

// Set adds one entry, or several separated by commas. A comma that is not followed by a kind is part of the subject.
func (l *ignoreList) Set(value string) error {
	var parsed ignoreList
	for part := range strings.SplitSeq(value, ",") {
		name, subject, _ := strings.Cut(part, ":")
		kind, last := doctor.Kind(strings.ToLower(strings.TrimSpace(name))), len(parsed)-1
		switch {
		case slices.Contains(doctor.Kinds(), kind):
			parsed = append(parsed, doctor.Finding{Kind: kind, Subject: strings.TrimSpace(subject)})
		case last >= 0 && parsed[last].Subject != "":
			parsed[last].Subject = strings.TrimSpace(parsed[last].Subject + "," + part)
		default:
			return fmt.Errorf("%q is not a kind of finding. The kinds are %s", name, text.List(words(doctor.Kinds()), "and"))
		}
	}
	*l = append(*l, parsed...)
	return nil
}

func (l *ignoreList) accepts(f doctor.Finding) bool {
	return slices.ContainsFunc(*l, func(known doctor.Finding) bool {
		return known.Kind == f.Kind && (known.Subject == "" || strings.EqualFold(known.Subject, f.Subject))
	})
}

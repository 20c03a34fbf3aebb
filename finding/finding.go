// Package finding defines how saltup reports a fault. The doctor, the installers and the reader of logs
// all report in this form. Package doctor has each of these names too, as an alias.
package finding

import "slices"

// Kind is the class of a fault. docs/findings.md describes each.
type Kind string

// The kinds of finding.
const (
	MissingModule          Kind = "missing-module"
	IncompatibleDependency Kind = "incompatible-dependency"
	ShadowedPackage        Kind = "shadowed-package"
	StdlibRemoved          Kind = "stdlib-removed"
	NativeLibrary          Kind = "native-library"
	ExternallyManaged      Kind = "externally-managed"
	InterpreterMismatch    Kind = "interpreter-mismatch"
	OrphanedSitePackages   Kind = "orphaned-site-packages"
	OptionalDependency     Kind = "optional-dependency"
	PipUnusable            Kind = "pip-unusable"
	IndexUnreachable       Kind = "index-unreachable"
	BrokenVenv             Kind = "broken-venv"
	Permissions            Kind = "permissions"
	Repository             Kind = "repository"
	Service                Kind = "service"
	MasterConnection       Kind = "master-connection"
	Configuration          Kind = "configuration"
	UnsupportedVersion     Kind = "unsupported-version"
	NotInstalled           Kind = "not-installed"
	RemovedModule          Kind = "removed-module"
	Resources              Kind = "resources"
	Unexplained            Kind = "unexplained"
)

// Kinds lists every kind of finding.
func Kinds() []Kind {
	return []Kind{
		MissingModule, IncompatibleDependency, ShadowedPackage, StdlibRemoved, NativeLibrary,
		ExternallyManaged, InterpreterMismatch, OrphanedSitePackages, OptionalDependency,
		PipUnusable, IndexUnreachable, BrokenVenv, Permissions, Repository, Service,
		MasterConnection, Configuration, UnsupportedVersion, NotInstalled, RemovedModule, Resources, Unexplained,
	}
}

// Severity says how much a finding matters.
type Severity string

// The severities, worst first.
const (
	// Error means that something does not work.
	Error Severity = "error"
	// Warning means that it works, but needs action.
	Warning Severity = "warning"
	// Info needs no action.
	Info Severity = "info"
)

// Compare orders severities for sorting, worst first.
func (s Severity) Compare(other Severity) int {
	order := []Severity{Error, Warning, Info}
	return slices.Index(order, s) - slices.Index(order, other)
}

// Finding is one fault: what was found, the evidence for it, and what to do about it.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	// Subject is the module, file, unit or host concerned.
	Subject  string   `json:"subject"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// Advice says why it matters and what to do.
	Advice string `json:"advice"`
	// Commands holds only what the user should run, as shell lines.
	Commands []string `json:"commands"`
	// Fixable is true when `saltup doctor --fix` can repair it.
	Fixable bool `json:"fixable"`
	// Ignored is true when the user has accepted it: it does not fail the run.
	Ignored bool `json:"ignored,omitempty"`
}

// Package doctor finds out why Salt, or any other Python program, does not run.
package doctor

import "github.com/saltup/saltup/finding"

// Finding is one fault: what was found, the evidence for it, and what to do about it.
// [finding.Finding] lists its fields.
type Finding = finding.Finding

// Kind is the class of a fault. docs/findings.md describes each.
type Kind = finding.Kind

// The kinds of finding.
const (
	MissingModule          = finding.MissingModule
	IncompatibleDependency = finding.IncompatibleDependency
	ShadowedPackage        = finding.ShadowedPackage
	StdlibRemoved          = finding.StdlibRemoved
	NativeLibrary          = finding.NativeLibrary
	ExternallyManaged      = finding.ExternallyManaged
	InterpreterMismatch    = finding.InterpreterMismatch
	OrphanedSitePackages   = finding.OrphanedSitePackages
	OptionalDependency     = finding.OptionalDependency
	PipUnusable            = finding.PipUnusable
	IndexUnreachable       = finding.IndexUnreachable
	BrokenVenv             = finding.BrokenVenv
	Permissions            = finding.Permissions
	Repository             = finding.Repository
	Service                = finding.Service
	MasterConnection       = finding.MasterConnection
	Configuration          = finding.Configuration
	UnsupportedVersion     = finding.UnsupportedVersion
	NotInstalled           = finding.NotInstalled
	RemovedModule          = finding.RemovedModule
	Resources              = finding.Resources
	Unexplained            = finding.Unexplained
)

// Kinds lists every kind of finding.
func Kinds() []Kind { return finding.Kinds() }

// Severity says how much a finding matters.
type Severity = finding.Severity

// The severities, worst first.
const (
	// Error means that something does not work.
	Error = finding.Error
	// Warning means that it works, but needs action.
	Warning = finding.Warning
	// Info needs no action.
	Info = finding.Info
)

// Package pycheck finds out why a Python program does not run. It follows the launcher to its interpreter, probes the
// imports, works out who owns the files, and asks package remedy what to do.
//
// It knows no particular program. What is known about one comes in a Profile.
package pycheck

import (
	"context"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/cause"
	"github.com/saltup/saltup/internal/remedy"
)

// Profile is what is known about a program before it is examined. The zero value fits any program, and each hook may be nil.
type Profile struct {
	// Name is what to call the program in a sentence, and Module is its top-level module.
	// When they are empty, they are guessed from the launcher.
	Name, Module string
	// EntryPoints are modules that must import, besides those that the launcher imports.
	EntryPoints []string
	// OwnsModule reports whether a name that the user gave is one of the program's plug-ins, which Python cannot import.
	OwnsModule func(p *ProbedProgram, name string) bool
	// Release says what is known about the release that the probe found.
	Release func(p *ProbedProgram) Release
	// LateImports returns the libraries that the program is set to use, and imports only when it uses them.
	LateImports func(p *ProbedProgram) []string
	// UnfitPython reports what breaks on a Python that the release was not made for.
	UnfitPython func(p *ProbedProgram) []check.Issue
	// Pip is set when the program imports pip.
	Pip PipUse

	// NotInstalled is set when the profile has looked for the program itself. Launcher is then what it found, and
	// NotInstalled reports that it found nothing.
	NotInstalled func(p *ProbedProgram) check.Issue
	Launcher     string
	// Commands are the names of the program's other launchers, which should all belong to one install.
	Commands []string
	// SharesState is true when two installs of the program would use the same configuration and keys.
	SharesState bool
	// Services are the ways in which the program is started, besides the user's shell.
	Services []Service
	// ImportVariables are the program's own environment variables that change what it imports.
	ImportVariables []string

	// Bundle describes the onedir that the examined Python may turn out to be. It need not be this program's.
	Bundle remedy.Bundle
	// BundleUser returns the account to which the onedir's pip wrapper changes before it installs.
	BundleUser func() string
	// MadeBySaltup is the directory of the onedir or venv in which saltup installed the program, or "".
	MadeBySaltup string
}

// Service is a service of the init system that starts the program.
type Service struct {
	Name, UnitPath string
	// Program, Args, Env and User say how it starts. Program is empty when that is unknown.
	Program, User string
	Args, Env     []string
	// ChangesTo is the account to which the program changes after it has started as root, or "".
	ChangesTo string
	// ImportsPip is true when the program imports pip in this service.
	ImportsPip bool
}

// Release is what a profile knows about one release of its program.
type Release struct {
	// Version is empty when it is unknown.
	Version string
	// Needs take the place of the program's metadata in saying which libraries it cannot work without.
	Needs []Need
	// KnownPairs are all the libraries that are known to break some release, and BadPairs those that break this one.
	KnownPairs, BadPairs []cause.Pair
	// MadeFor says which Pythons the release was made for, as a sentence without its full stop.
	// It is empty when the release runs on one of them.
	MadeFor string
}

// Need is a library that a program cannot work without.
type Need struct {
	// Module is its import name, and TestModule is the module or submodule to import in order to test it.
	Module, TestModule string
	// Alternatives are other modules of which any one serves as well.
	Alternatives []string
	// Effect says what happens without it.
	Effect string
}

// PipUse describes how a program depends on importing pip. The zero value means that it does not.
type PipUse struct {
	// Why starts the advice of each finding about pip.
	Why string
	// OldModule is a module that the program imports from pip, and that a pip which is too new lacks.
	OldModule string
	// IfAbsent says how serious it is that there is no pip. elsewhere is true when another Python has one.
	IfAbsent func(p *ProbedProgram, elsewhere bool) finding.Severity
	// Fallback returns a remedy for when the usual one has no command that installs pip.
	Fallback func(ctx context.Context, p *ProbedProgram) (remedy.Remedy, bool)
	// Companions checks the other libraries that the program imports together with pip.
	Companions func(ctx context.Context, p *ProbedProgram) []check.Issue
}

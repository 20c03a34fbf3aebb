package main

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker in a release, and never at run time.
var version string

// buildVersion returns the release's version. Outside a release it returns the version that the go command recorded:
// the tag after `go install`, or a pseudo-version in a checkout.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}

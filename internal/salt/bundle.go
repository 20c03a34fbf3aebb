package salt

import "github.com/saltup/saltup/internal/remedy"

// Bundle describes Salt's onedir to package remedy, which knows no particular program.
func Bundle() remedy.Bundle {
	return remedy.Bundle{
		Program: "Salt", FoundIn: "Salt's own packages since 3006", Dir: OnedirDir,
		Launchers: []string{"salt-call", Program(Minion)}, PipWrapper: "salt-pip",
		Packages:   map[string]string{"debian": "salt-common", "rhel": "salt"},
		Install:    []string{"saltup", "install", "--method", Onedir},
		Extensions: "saltext", Needs: EverNeeds, Ships: Bundles,
		PackagedExtensions: map[string][]string{"freebsd": {FreeBSDExtension, "saltext.zfs"}},
	}
}

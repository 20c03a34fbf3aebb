package uses

import (
	"strings"

	"github.com/saltup/saltup/internal/salt"
)

// calls finds the uses in a piece of Jinja or Python. saltLoader is the loader behind __salt__. A template has
// that loader as salt too, but in a custom module salt is the package.
func (f *Found) calls(code tokens, saltLoader string, isTemplate bool) {
	for i, t := range code {
		if t.text == OrchestrationKey {
			f.Uses = append(f.Uses, Use{Loader: Mention, Name: OrchestrationKey, Line: int(t.line)})
		}
		// In pillar.salt.master, salt is a key and not the variable.
		if code.is(i-1, ".") {
			continue
		}
		switch code.name(i) {
		case "salt", "__salt__":
			if isTemplate || t.text == "__salt__" {
				f.lookup(code, i, saltLoader)
			}
		case "__states__":
			f.lookup(code, i, salt.StateLoader)
		case "__runner__", "__runners__":
			f.lookup(code, i, salt.RunnerLoader)
		case "grains", "__grains__":
			f.grain(keyAfter(code, i), int(t.line))
		}
	}
}

// lookup reads what follows the loader's variable at i: ['m.f'], ['m']['f'], .get('m.f') or .m.f().
func (f *Found) lookup(code tokens, i int, loader string) {
	line := int(code[i].line)
	var call, argument string
	switch {
	case code.is(i+1, "["):
		call = code.spelledFrom(i + 2)
		if function := keyAfter(code, i+3); code.is(i+3, "]") && !strings.Contains(call, ".") && function != "" {
			call += "." + function
		} else if code.is(i+3, "]", "(") {
			argument = code.quoted(i + 5)
		}
	case code.is(i+1, ".", "get", "(") && strings.Contains(code.quoted(i+4), "."):
		call = code.spelledFrom(i + 4)
	case code.is(i+1, ".") && code.is(i+3, ".") && code.is(i+5, "("):
		call, argument = code.name(i+2)+"."+code.name(i+4), code.quoted(i+6)
	case code.is(i+1, ".") && code.is(i+3, "[") && code.is(i+5, "]", "("):
		call = code.name(i+2) + "." + code.spelledFrom(i+4)
	}
	f.call(loader, call, "", line)
	switch call {
	case "saltutil.runner":
		f.call(salt.RunnerLoader, argument, call, line)
	case "salt.cmd":
		f.call(salt.ExecutionLoader, argument, call, line)
	case "state.single":
		f.call(salt.StateLoader, argument, call, line)
	case "grains.get", "grains.item":
		f.grain(argument, line)
	}
}

// spelledFrom returns the text that the expression at i gives, with a placeholder for what is computed.
// So 'mysql.' ~ action still names its module.
func (t tokens) spelledFrom(i int) string {
	start := t.quoted(i)
	if field := strings.IndexAny(start, "{%"); field >= 0 {
		return start[:field] + placeholder
	}
	if t.is(i+1, "if") {
		return placeholder
	}
	if start == "" || !t.is(i+1, "]") && !t.is(i+1, ")") && !t.is(i+1, ",") {
		return start + placeholder
	}
	return start
}

// keyAfter returns the key in x['key'], x.get('key') or x.key, where x ends at i.
func keyAfter(code tokens, i int) string {
	switch {
	case code.is(i+1, "["):
		return code.quoted(i + 2)
	case code.is(i+1, ".", "get", "("):
		return code.quoted(i + 4)
	case code.is(i+1, "."):
		return code.name(i + 2)
	}
	return ""
}

// grain records the use of a grain that only one module sets. Salt says nothing when that module is gone.
func (f *Found) grain(key string, line int) {
	top, _, _ := strings.Cut(key, ":")
	var module string
	switch top {
	case "zfs_support", "zfs_feature_flags":
		module = "zfs"
	case "nvme_nqn":
		module = "nvme"
	case "iscsi_iqn":
		module = "iscsi"
	case "fc_wwn":
		module = "fibre_channel"
	case "meta-data":
		module = "metadata"
	default:
		return
	}
	f.module("grains", module, "the grain "+top+" comes from", line)
}

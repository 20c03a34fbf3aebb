package uses

import (
	"strings"

	"github.com/saltup/saltup/internal/salt"
)

// setting reads one top-level entry of a role's configuration.
func (f *Found) setting(s *node, role string) {
	if role == salt.Cloud {
		f.cloudDrivers(s)
		return
	}
	switch loader := salt.LoaderOf(s.key); {
	case s.key == "schedule" && role == salt.Master:
		// A master's schedule calls runners.
		for job := range s.entries() {
			f.scheduledJob(job, salt.RunnerLoader)
		}
	case f.pillarSetting(s):
	case loader != "":
		f.names(s, loader)
	case s.key == "renderer":
		f.renderers(s.value, s.key+":", s.line)
	case s.key == "providers":
		for provider := range s.entries() {
			f.module(salt.ExecutionLoader, provider.value, s.key+":", provider.line)
		}
	case s.key == "runner_queue":
		f.namesIn(s, "queues", "backend")
	case f.enablingSetting(s):
	case s.key != "grains":
		// Any other mapping with a driver is a profile of sdb.
		f.namesIn(s, "sdb", "driver")
	}
}

// pillarSetting reads the settings that a minion also takes from its pillar, and reports whether s is one.
func (f *Found) pillarSetting(s *node) bool {
	switch s.key {
	case "beacons", "engines":
		// An entry's key is only a label when the entry names its module.
		override := strings.TrimSuffix(s.key, "s") + "_module"
		for entry := range s.entries() {
			if f.namesIn(entry, s.key, override); !entry.has(override) {
				f.module(s.key, entry.word(), s.key+":", entry.line)
			}
		}
	case "schedule":
		for job := range s.entries() {
			f.scheduledJob(job, salt.ExecutionLoader)
		}
	case "mine_functions":
		for entry := range s.entries() {
			for function := range entry.named("mine_function") {
				f.call(salt.ExecutionLoader, function.value, s.key+":", function.line)
			}
			if !entry.has("mine_function") {
				f.call(salt.ExecutionLoader, entry.word(), s.key+":", entry.line)
			}
		}
	case "proxy":
		f.namesIn(s, "proxy", "proxytype")
	case "salt":
		// The salt-formula writes what is under salt:master and salt:minion into those roles' files.
		for _, role := range s.children {
			if role.key == salt.Master || role.key == salt.Minion {
				for _, setting := range role.children {
					f.setting(setting, role.key)
				}
			}
		}
	default:
		return false
	}
	return true
}

// nestedProfiles finds the profiles under a key "sdb" at any depth of pillar data. Elsewhere in a pillar,
// a driver may be that of any program.
func (f *Found) nestedProfiles(n *node) {
	for _, child := range n.children {
		if n.key == "sdb" {
			f.namesIn(child, "sdb", "driver")
		}
		f.nestedProfiles(child)
	}
}

func (f *Found) scheduledJob(job *node, loader string) {
	for function := range job.named("function") {
		f.call(loader, function.value, "function:", function.line)
		for listed := range function.entries() {
			f.call(loader, listed.value, "function:", listed.line)
		}
	}
	f.namesIn(job, salt.ReturnerLoader, "returner")
}

// enablingSetting reads the settings that switch one module on, and reports whether s is one.
func (f *Found) enablingSetting(s *node) bool {
	var loader, name string
	switch s.key {
	case "metadata_server_grains":
		loader, name = "grains", "metadata"
	case "nvme_grains", "iscsi_grains", "fibre_channel_grains":
		loader, name = "grains", strings.TrimSuffix(s.key, "_grains")
	case "fluent_handler", "sentry_handler", "logstash_udp_handler", "logstash_zmq_handler":
		loader = "log_handlers"
		name, _, _ = strings.Cut(s.key, "_")
	case "log4mongo_handler":
		loader, name = "log_handlers", "mongo"
	default:
		return false
	}
	switch strings.ToLower(s.value) {
	case "true", "yes", "on":
	default:
		if len(s.children) == 0 {
			return true
		}
	}
	f.module(loader, name, s.key+" needs", s.line)
	return true
}

// cloudDrivers reads a provider of salt-cloud, or the setting "providers" that holds several.
func (f *Found) cloudDrivers(s *node) {
	f.namesIn(s, "clouds", "driver")
	if s.key == "providers" {
		for provider := range s.entries() {
			f.namesIn(provider, "clouds", "driver")
		}
	}
}

// names reads an entry whose value is a module's name, several with commas, a list of them, or a mapping from them.
func (f *Found) names(entry *node, loader string) {
	for name := range strings.SplitSeq(entry.value, ",") {
		f.module(loader, strings.TrimSpace(name), entry.key+":", entry.line)
	}
	for listed := range entry.entries() {
		f.module(loader, listed.word(), entry.key+":", listed.line)
	}
}

// namesIn is names for the entries of parent that have this key.
func (f *Found) namesIn(parent *node, loader, key string) {
	for entry := range parent.named(key) {
		f.names(entry, loader)
	}
}

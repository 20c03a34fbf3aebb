package scenarios

import "time"

// jobFaults leave the daemons running, and mostly connected, while no job gets through.
func jobFaults() []fault {
	return []fault{
		{
			name:  "job-cache-unknown",
			put:   `configure master 'master_job_cache: local_cach'; restart master minion`,
			logs:  `The requested returner 'local_cach' could not be loaded`,
			kinds: "configuration", names: atLine("master", 2, "master_job_cache"),
		},
		{
			name:  "hash-unknown",
			put:   `configure master 'hash_type: sha-256'; restart master minion`,
			logs:  `has no attribute 'sha-256'`,
			kinds: "configuration", names: atLine("master", 2, "hash_type"),
		},
		{
			name:  "executor-unknown",
			put:   `configure minion 'module_executors: [direct]'; restart minion`,
			kinds: "configuration", names: atLine("minion", 2, "module_executors"),
		},
		{
			name:  "whitelist-too-short",
			put:   `configure minion 'whitelist_modules: [cmd, state]'; restart minion`,
			logs:  `is not in the whitelist`,
			kinds: "configuration", names: atLine("minion", 2, "whitelist_modules"),
		},
		{
			name:  "blackout",
			put:   `write /etc/salt/grains 'minion_blackout: True'; restart minion`,
			kinds: "configuration", names: `/etc/salt/grains.*minion_blackout`, partly: true,
		},
		{
			name:  "only-the-minion-filters",
			put:   `configure minion 'zmq_filtering: True'; restart minion`,
			kinds: "configuration", names: atLine("minion", 2, "zmq_filtering"),
		},
		{
			name: "local-files-and-a-master", age: 65 * time.Second,
			put:   `configure minion 'file_client: local' 'master_port: 4507'; restart minion`,
			kinds: "configuration", names: atLine("minion", 2, "file_client"),
		},
		{
			name:  "source-address-of-another-machine",
			put:   `configure minion 'source_address: 192.0.2.7'; restart minion`,
			kinds: "configuration", names: atLine("minion", 2, "source_address"),
		},
		{
			name:  "keys-left-in-the-old-folder",
			put:   `configure minion 'pki_dir: /etc/salt/pki/other'; restart minion`,
			logs:  `has rejected this minion's public key`,
			kinds: "master-connection", names: atLine("minion", 2, "pki_dir"),
		},
		{
			name:  "sockets-deleted",
			put:   `rm -r /run/salt/master`,
			undo:  `[ -e /run/salt/master/publish_pull.ipc ] || restart master`,
			kinds: "service", names: `/run/salt/master`, fixable: true,
		},
		{
			name:  "unit-has-no-network",
			put:   `override minion PrivateNetwork=yes; restart minion`,
			kinds: "service", names: `site\.conf, line 2: PrivateNetwork`,
		},
		{
			name:  "unit-may-not-write",
			put:   `override minion ProtectSystem=strict; restart minion`,
			kinds: "service", names: `site\.conf, line 2: ProtectSystem`,
		},
		{
			name:  "launcher-not-executable",
			put:   `chmod 644 $top/salt-minion; restart minion`,
			undo:  `chmod 755 $top/salt-minion`,
			kinds: "permissions", names: `/opt/saltstack/salt/salt-minion`,
		},
	}
}

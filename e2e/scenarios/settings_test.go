package scenarios

// withGitfs has the master, which the debs run as salt, fetch its states over SSH from this root.
const withGitfs = `runuser -u user -- sh -ec 'cd; rm -rf states; git init -q -b master states; cd states; echo "{}" >web.sls
		git add .; git -c user.name=lab -c user.email=lab@mirror.test commit -qm web'
	mkdir -p $top/.ssh /home/user/.ssh /run/sshd; rm -f $key $key.pub; ssh-keygen -q -t ed25519 -N '' -f $key
	cp $key.pub /home/user/.ssh/authorized_keys; systemctl start ssh; ssh-keyscan 127.0.0.1 >/etc/ssh/ssh_known_hosts
	chown salt: $key $key.pub $top/.ssh
	configure master 'fileserver_backend: [gitfs]' 'gitfs_remotes: [ssh://user@127.0.0.1/home/user/states]'
`

const (
	servesStates = `timeout 60 salt-run fileserver.update; timeout 60 salt-run fileserver.file_list | grep web.sls`
	forgetGitfs  = `halt master; rm -rf /var/cache/salt/master/gitfs /var/cache/salt/master/file_lists`
)

func settingFaults() []fault {
	return []fault{
		{
			name:  "timeout-with-a-unit",
			put:   `configure minion 'auth_timeout: 60s'; restart minion`,
			logs:  `unsupported operand type.*'str'`,
			kinds: "configuration", names: atLine("minion", 2, "auth_timeout"),
		},
		{
			name:  "grains-as-a-list",
			put:   `configure minion 'grains:' '  - role: web' '  - rack: 4'; restart minion`,
			logs:  `ValueError: dictionary update sequence`,
			kinds: "configuration", names: atLine("minion", 2, "grains"),
		},
		{
			name:  "port-as-a-word",
			put:   `configure minion 'log_level: warning' 'master_port: default'; restart minion`,
			logs:  `invalid literal for int`,
			kinds: "configuration", names: atLine("minion", 3, "master_port"),
		},
		{
			name:  "workers-as-a-word",
			put:   `configure master 'worker_threads: five'; restart master`,
			logs:  `not supported between instances of 'str' and 'int'`,
			kinds: "configuration", names: atLine("master", 2, "worker_threads"),
		},
		{
			name:  "drop-in-does-not-parse",
			put:   `configure minion 'grains:' '  role: web' ' rack: 4'; restart minion`,
			logs:  `Error parsing configuration file`,
			kinds: "configuration", names: atLine("minion", 4, ""),
		},
		{
			name:  "drop-in-is-a-list",
			put:   `configure minion '- master: 127.0.0.1'; restart minion`,
			logs:  `conf should be a document`,
			kinds: "configuration", names: `/etc/salt/minion\.d/zz-site\.conf`,
		},
		{
			name:  "grains-file-does-not-parse",
			given: `write /etc/salt/grains 'role: web'; restart minion`,
			put:   `write /etc/salt/grains 'role: web' 'rack: [4'; restart minion`,
			proof: `job --grain role:web grains.item role | grep -w web`,
			logs:  `Bad syntax in grains file`,
			kinds: "configuration", names: `/etc/salt/grains`, partly: true,
		},
		{
			name: "transport-the-master-does-not-speak", on: onTwo,
			put:   `configure minion 'transport: tcp'; restart minion`,
			kinds: "configuration master-connection", names: `transport`,
		},
		{
			name:  "transport-unknown",
			put:   `configure minion 'transport: zmq'; restart minion`,
			kinds: "configuration", names: atLine("minion", 2, "transport"),
		},
		{
			name:  "master-type-unknown",
			put:   `configure minion 'master_type: fallback'; restart minion`,
			logs:  `Invalid keyword 'fallback' for variable 'master_type'`,
			kinds: "configuration", names: `master_type`,
		},
		{
			name:  "signing-algorithm-unknown",
			put:   `configure minion 'signing_algorithm: PKCS1v15-SHA512'; restart minion`,
			logs:  `algorithm 'PKCS1v15-SHA512' is not valid`,
			kinds: "configuration", names: `signing_algorithm`,
		},
		{
			name:  "publish-port-the-master-does-not-use",
			put:   `configure minion 'publish_port: 4605'; restart minion`,
			kinds: "configuration master-connection", names: `publish_port`,
		},
		{
			name: "master-port-is-the-publish-port", on: onTwo,
			put:   `configure minion 'master_port: 4505'; restart minion`,
			kinds: "configuration master-connection", names: `master_port`,
		},
		{
			name: "master-name-does-not-resolve", on: onTwo,
			put:   `configure minion 'master: salt.invalid'; restart minion`,
			logs:  `Master hostname: 'salt.invalid' not found or not responsive`,
			kinds: "master-connection", names: `salt\.invalid`,
		},
		{
			name:  "interface-of-another-machine",
			put:   `configure master 'interface: 192.0.2.1'; restart master`,
			logs:  `Unable to bind socket 192.0.2.1:4505`,
			kinds: "configuration service", names: `interface`,
		},
		{
			name:  "minion-user-does-not-exist",
			put:   `configure minion 'user: nosuchuser'; restart minion`,
			logs:  `The user is not available`,
			kinds: "configuration", names: `nosuchuser`,
		},
		{
			name:  "master-user-does-not-exist",
			put:   `configure master 'user: nosuchuser'; restart master`,
			logs:  `The user is not available`,
			kinds: "configuration", names: `nosuchuser`,
		},
		{
			name:  "user-cannot-write-the-log",
			given: `run_minion_as user`,
			put:   `halt minion; chown root: /var/log/salt/minion; restart minion`,
			// A real minion goes on answering, and logs nothing.
			proof: ping + `; find /proc/[0-9]*/fd -lname /var/log/salt/minion 2>/dev/null | grep -q .`,
			kinds: "permissions", names: `/var/log/salt/minion`, partly: true, fixable: true,
		},
		{
			// A Salt that has once run as root has made the folder so.
			name:  "user-cannot-enter-the-log-folder",
			given: `run_minion_as user`,
			put:   `chmod 750 /var/log/salt; restart minion`,
			logs:  `No permissions to access "/var/log/salt/minion"`,
			kinds: "permissions", names: `/var/log/salt\b`,
		},
		{
			name:  "user-cannot-write-beside-the-pidfile",
			given: `run_minion_as user`,
			put:   `sed -i /^pidfile/d /etc/salt/minion.d/zz-site.conf; restart minion`,
			logs:  `Permission denied: '/var/run/process_responsibility_salt-minion.pid'`,
			kinds: "permissions configuration", names: `pidfile`,
		},
		{
			name:  "user-cannot-write-the-cache",
			given: `run_minion_as user`,
			put:   `halt minion; chown -R root: /var/cache/salt/minion; restart minion`,
			kinds: "permissions", names: `/var/cache/salt/minion`, fixable: true,
		},
		{
			name:  "user-cannot-write-the-keys",
			given: `run_minion_as user`,
			put:   `halt minion; rm $minion_pki/minion_master.pub; chown root:user $minion_pki; chmod 750 $minion_pki; restart minion`,
			kinds: "permissions", names: `/etc/salt/pki/minion`,
		},
		{
			name:  "user-cannot-read-the-key",
			given: `run_minion_as user`,
			put:   `chown root: $minion_pki/minion.pem; restart minion`,
			kinds: "permissions", names: minionKey,
		},
		{
			// Before 3008, gitfs_privkey needs pygit2, which Salt does not ship.
			name: "gitfs-key-unreadable", on: onDebs, skip: from(3008),
			given: `key=/etc/salt/gitfs.key; ` + withGitfs + `
				configure master 'gitfs_provider: gitcli' "gitfs_privkey: $key" "gitfs_pubkey: $key.pub"; restart master`,
			put:   `chown root: /etc/salt/gitfs.key; ` + forgetGitfs + `; restart master`,
			undo:  forgetGitfs,
			proof: servesStates,
			kinds: "permissions", names: `/etc/salt/gitfs\.key`,
		},
		{
			name: "gitfs-key-in-home-unreadable", on: onDebs,
			given: `key=$top/.ssh/id_ed25519; ` + withGitfs + `configure master 'gitfs_provider: gitpython'; restart master`,
			put:   `chown root: $top/.ssh/id_ed25519; ` + forgetGitfs + `; restart master`,
			undo:  forgetGitfs + `; rm -r $top/.ssh`,
			proof: servesStates,
			kinds: "permissions", names: `\.ssh/id_ed25519`,
		},
	}
}

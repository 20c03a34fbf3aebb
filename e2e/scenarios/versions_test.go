package scenarios

func versionFaults() []fault {
	return []fault{
		{
			name: "minion-newer-than-its-master", on: layout{apart: true, oldMaster: true}, spoils: true,
			putOnMaster: `accept web1`,
			logs:        `KeyError: 'session'`,
			kinds:       "unsupported-version master-connection", names: `(?i)newer|older|upgrade the master`,
		},
		{
			name: "minion-too-old-for-its-master", on: layout{apart: true, oldMinion: true}, spoils: true,
			logs:  `Sign-in attempt failed: bad load`,
			kinds: "unsupported-version master-connection", names: `minimum_auth_version`,
		},
		{
			name: "master-refuses-the-protocol", on: onTwo,
			putOnMaster: `configure master 'minimum_auth_version: 4'; restart master`,
			put:         `restart minion`,
			kinds:       "unsupported-version master-connection", names: `minimum_auth_version`,
		},
		{
			name: "ports-accept-but-are-not-salt", on: onTwo,
			putOnMaster: `halt master; hold 4505 4506`,
			put:         `restart minion`,
			kinds:       "master-connection", names: `4506`,
		},
	}
}

package scenarios

// notYet names the scenarios that saltup does not pass. They still run, and must still prove their fault.
// Those about a pending key or a daemon that has just started pass only when the daemon is quick enough.
func notYet() []string {
	return []string{
		"code/grain-raises",
		"daemons/master-once-reached-is-gone",
		"healthy/another-publish-port",
		"healthy/another-publish-port-here",
		"healthy/just-started",
		"install/bootstrap-with-an-unknown-transport",
		"install/grains-as-a-list",
		"install/master-key-cut",
		"install/timeout-with-a-unit",
		"keys/master-key-cut",
		"keys/master-key-empty",
		"keys/master-key-not-rsa",
		"keys/minion-key-has-a-passphrase",
		"keys/minion-key-is-the-public-one",
		"keys/minion-key-not-rsa",
		"keys/minion-keys-are-no-pair",
		"keys/pinned-master-key-cut",
		"keys/stored-signature-missing",
		"keys/two-daemons-with-one-id",
		"resources/grain-hangs",
		"resources/master-frozen",
		"resources/minion-frozen",
		"settings/interface-of-another-machine",
		"settings/master-name-does-not-resolve",
		"settings/master-port-is-the-publish-port",
		"settings/master-type-unknown",
		"settings/publish-port-the-master-does-not-use",
		"settings/signing-algorithm-unknown",
		"settings/transport-the-master-does-not-speak",
		"settings/transport-unknown",
		"versions/master-refuses-the-protocol",
		"versions/minion-newer-than-its-master",
		"versions/minion-too-old-for-its-master",
		"versions/ports-accept-but-are-not-salt",
	}
}

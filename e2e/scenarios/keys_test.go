package scenarios

const (
	// badKey has the kinds that fit a key file which cannot be used.
	badKey = "configuration master-connection"
	// masterKey matches the master's key under its old name, or the one that 3008 gives it after the host.
	masterKey = `/etc/salt/pki/master/(master|mirror\.test)\.pem`
	minionKey = `/etc/salt/pki/minion/minion\.pem`
	// badPrivateKey is what Salt logs of a private key that it cannot load. 3006 calls that key the public one.
	badPrivateKey = `Encountered bad RSA (private|public) key`

	withSigning = `configure master 'master_sign_pubkey: True'; restart master
		cp $master_pki/master_sign.pub $minion_pki
		configure minion 'verify_master_pubkey_sign: True' 'always_verify_signature: True'; restart minion`
)

func keyFaults() []fault {
	return []fault{
		{
			name:  "minion-key-cut",
			put:   `cut_short $minion_pki/minion.pem; restart minion`,
			logs:  badPrivateKey,
			kinds: badKey, names: minionKey,
		},
		{
			name:  "minion-key-empty",
			put:   `: >$minion_pki/minion.pem; restart minion`,
			logs:  badPrivateKey,
			kinds: badKey, names: minionKey,
		},
		{
			name:  "minion-key-not-rsa",
			put:   `openssl ecparam -genkey -noout -name prime256v1 >$minion_pki/minion.pem; restart minion`,
			kinds: badKey, names: minionKey,
		},
		{
			name:  "minion-key-is-the-public-one",
			put:   `cat $minion_pki/minion.pub >$minion_pki/minion.pem; restart minion`,
			logs:  badPrivateKey,
			kinds: badKey, names: minionKey,
		},
		{
			name:  "minion-key-has-a-passphrase",
			put:   `openssl rsa -in $minion_pki/minion.pem -aes128 -passout pass:secret -out $minion_pki/minion.pem; restart minion`,
			logs:  `private key is encrypted`,
			kinds: badKey, names: minionKey,
		},
		{
			name:  "minion-keys-are-no-pair",
			put:   `openssl genrsa -traditional 2048 >$minion_pki/minion.pem; restart minion`,
			logs:  `The master failed to decrypt the random minion token`,
			kinds: badKey, names: `/etc/salt/pki/minion/minion\.(pem|pub)`,
		},
		{
			name:  "minion-public-key-missing",
			put:   `rm $minion_pki/minion.pub; restart minion`,
			logs:  `No such file or directory: '/etc/salt/pki/minion/minion.pub'`,
			kinds: badKey, names: `minion\.pub`, fixable: true,
		},
		{
			name:  "master-key-cut",
			put:   `cut_short $master_pki/master.pem; restart master`,
			logs:  `Unable to read key`,
			kinds: badKey, names: masterKey,
		},
		{
			name:  "master-key-empty",
			put:   `: >$master_pki/master.pem; restart master`,
			logs:  `Unable to read key`,
			kinds: badKey, names: masterKey,
		},
		{
			name:  "master-key-not-rsa",
			put:   `openssl ecparam -genkey -noout -name prime256v1 >$master_pki/master.pem; restart master minion`,
			kinds: badKey, names: masterKey,
		},
		{
			name:  "pinned-master-key-cut",
			put:   `cut_short $minion_pki/minion_master.pub; restart minion`,
			logs:  `Invalid master key`,
			kinds: badKey, names: `minion_master\.pub`,
		},
		{
			name: "master-key-changed", on: onTwo,
			putOnMaster: `new_key $master_pki/master.pem; restart master`,
			put:         `restart minion`,
			logs:        `The master key has changed`,
			kinds:       "master-connection", names: `minion_master\.pub`,
		},
		{
			name:  "master-finger-wrong",
			put:   `configure minion "master_finger: '$(printf 'ab:%.0s' $(seq 31))ab'"; restart minion`,
			logs:  `Does not match the authenticating master's key`,
			kinds: badKey, names: `master_finger`,
		},
		{
			// The minion learns of it from the next job for any minion, which it cannot decrypt.
			name: "rejected-while-connected", on: onTwo,
			putOnMaster: `cp $master_pki/minions/web1 $master_pki/minions/web2; salt-key --yes --include-accepted --reject web1
				await test ! -e /var/cache/salt/master/.dfn; ! job web2 test.ping`,
			logs:  `has rejected this minion's public key`,
			kinds: "master-connection", names: `(?i)rejected.*web1|web1.*rejected`,
		},
		{
			name: "deleted-on-the-master", on: onTwo,
			putOnMaster: `salt-key --yes --delete web1`,
			put:         `restart minion`,
			logs:        `has cached the public key`,
			kinds:       "master-connection", names: `salt-key.* web1`, partly: true,
		},
		{
			name: "id-has-another-key", on: onTwo,
			put:   `new_key $minion_pki/minion.pem; restart minion`,
			logs:  `has rejected this minion's public key`,
			kinds: "master-connection", names: `salt-key.* web1`,
		},
		{
			name:  "accepted-key-cut",
			put:   `cut_short $master_pki/minions/web1; restart minion`,
			logs:  `the public keys did not match`,
			kinds: badKey, names: `/etc/salt/pki/master/minions/web1|salt-key.* web1`,
		},
		{
			// Both daemons answer, so every job runs twice.
			name: "two-daemons-with-one-id",
			put: `mkdir -p /srv/second/etc; cp -a /etc/salt /srv/second/etc
				write /srv/second/etc/salt/minion.d/zz-site.conf 'root_dir: /srv/second'
				systemd-run --quiet --collect --unit scenario-copy "$(command -v salt-minion)" -c /srv/second/etc/salt`,
			proof: `rm -f /tmp/runs; job web1 cmd.run 'echo once >>/tmp/runs; sleep 2'; test "$(cat /tmp/runs)" = once`,
			kinds: "service configuration master-connection", names: `/srv/second|web1`, partly: true,
		},
		{
			name: "only-the-minion-expects-a-signature", on: onTwo,
			put:   `configure minion 'verify_master_pubkey_sign: True'; restart minion`,
			logs:  `The master did not send its public-key signature`,
			kinds: badKey, names: `verify_master_pubkey_sign`,
		},
		{
			name: "only-the-master-signs", on: onTwo,
			putOnMaster: `configure master 'master_sign_pubkey: True'; restart master`,
			put:         `restart minion`,
			logs:        `signature verification is not enabled on the minion`,
			kinds:       badKey, names: `verify_master_pubkey_sign|master_sign_pubkey`,
		},
		{
			name:  "signing-key-not-copied",
			given: withSigning,
			put:   `rm $minion_pki/master_sign.pub; restart minion`,
			logs:  `Verification public key master_sign.pub does not exist`,
			kinds: badKey, names: `master_sign\.pub`,
		},
		{
			name:  "stored-signature-missing",
			put:   `configure master 'master_sign_pubkey: True' 'master_use_pubkey_signature: True'; restart master`,
			logs:  `no signature file found`,
			kinds: badKey, names: `_pubkey_signature`,
		},
	}
}

# Faults of keys that look like a changed or a foreign key, and are neither.

# The minion names its own release in the message about a master that it does not trust.
- note: strips-newline
  match: |
    version of Salt lower than (?:3007\.0|3006\.7),

- kind: master-connection
  when: strips-newline
  unless: signing
  cured: connected
  match: |
    The master key has changed
  subject: minion_master.pub
  summary: The minion takes its master's key for another, which this release does with an older master even if the key is the same
  advice: >-
    It strips the last newline from its copy of the key, and an older master sends that newline. Compare `salt-key -F
    master` on the master with the minion's fingerprint. If they agree, upgrade the master, which must never be older
    than its minions: removing the copy helps only until the next sign-in. If they differ and the new key is right, move
    {etc}/pki/minion/minion_master.pub aside, and restart the minion.
  commands: [salt-call --local key.finger_master]

# The master is reading the key that a minion has sent.
- note: reads-minion-key
  match: |
    Some exception handling a payload from minion|get_rsa_pub_key\(pubfn\)

- kind: master-connection
  when: reads-minion-key
  match: |
    RSAError: no start line
  subject: minion's key
  summary: The master cannot read the public key of a minion, which is empty or damaged
  advice: >-
    Find the file with `find {etc}/pki/master -type f -size 0`; its name is the minion's id. If that minion's own
    minion.pem and minion.pub are empty too, move both aside and restart it, so that it makes new ones. Delete its key
    on the master with `salt-key -d ID`, and accept the new one.
  commands: ["ls -lR {etc}/pki/master"]

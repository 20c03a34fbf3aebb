# salt-cloud does not get as far as a minion. The output of the script that it runs there is in bootstrap.yaml.

- kind: configuration
  explainOnly: true
  match: |
    (?P<reason_text>Profile \S+ is not defined|There are no cloud profiles configured|No cloud providers matched '[^']*')
    (?P<reason_text>There's no 'driver' nor 'extends' definition referenced|The specified map file does not exist.*)
    (?P<reason_text>You can only have one entry per cloud provider)
  subject: salt-cloud
  summary: "salt-cloud rejects its configuration: {reason_text}"
  advice: >-
    Providers are in {etc}/cloud.providers.d and profiles in {etc}/cloud.profiles.d, in files that end in .conf. A provider names
    its `driver:`, and a profile its `provider:`. A provider whose driver does not load is dropped with its profiles.

- kind: optional-dependency
  explainOnly: true
  rank: effect
  match: |
    Public cloud provider {name} is not available|as the provider cannot complete since '{name}' is not available
    Failed to get the output of '{name}\.\w+\(\)'
  subject: "{name}"
  summary: salt-cloud's driver {name} did not load, or does not work
  advice: >-
    Its library is not installed for Salt's Python (salt-pip in a onedir), or the provider lacks a required setting.
    `salt-cloud -l debug --list-providers` says which. From 3008 on, every driver but saltify is in an extension.

- kind: configuration
  explainOnly: true
  match: |
    The key file '{path}' used in the '\S+' provider configuration|The defined (?:ssh_)?key_?file(?:name)? '{path}' does not exist
    Cannot deploy Salt in a VM if the '\w+' setting is not set
  subject: "{path|ssh key}"
  summary: salt-cloud cannot use {path|a key or a password} to log in to the new machine
  advice: In the provider or the profile, name a private key that exists, has the mode 0600, and belongs to the user of salt-cloud.

- kind: configuration
  explainOnly: true
  rank: effect
  match: |
    Failed to (?:connect to|authenticate against) remote (?:ssh|windows host)|Authentication failed: status code
  subject: deploy
  summary: salt-cloud cannot log in to the new machine, so it installs nothing
  advice: >-
    Check that the firewall or security group lets the master in, that ssh_interface picks an address which the master reaches,
    and that ssh_username and the key or password are those of the image.

- kind: repository
  explainOnly: true
  rank: outcome
  match: |
    Failed to start Salt on (?:host|Cloud VM)|deploy\.sh.*failed\. Exit code|Executing the command '.*deploy\.sh.*' failed
  subject: deploy
  summary: salt-cloud made the machine, and its script did not install Salt there
  advice: >-
    The script's own error is in /tmp/bootstrap-salt.log on that machine, and shows with `-l debug`. The copy of the script that
    comes with salt-cloud is often too old, and `salt-cloud -u` fetches a current one.

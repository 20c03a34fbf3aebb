# Faults of bootstrap-salt.sh itself. Those of the repositories that it uses are in repository.yaml.

- kind: repository
  cured: bootstrapped
  match: |
    (?:salt|deploy)\.sh: (?:line )?\d\d+: (?P<program>[a-z][\w-]*): (?:command )?not found
  when: bootstrap
  rank: effect
  subject: "{program}"
  summary: Bootstrap runs {program}, which this system does not have
  advice: >-
    If {program} is a package here, install it first. Otherwise this release of the script mistakes the system for another:
    use the newest script, or `saltup bootstrap` with the same options.

- kind: repository
  cured: bootstrapped
  match: |
    (?:salt|deploy)\.sh: (?:line )?\d\d+: (?P<reason_text>\w+: (?:unbound variable|parameter not set)|\[: Illegal number.*)
  when: bootstrap
  rank: effect
  subject: script
  summary: "Bootstrap stumbles over its own code: {reason_text}"
  advice: >-
    This release of the script does not expect this system or these options. Use the newest script, or `saltup bootstrap`
    with the same options.

- kind: repository
  when: bootstrap
  cured: bootstrapped
  match: |
    pathspec '(?P<ref>[^']+)' did not match any file
  subject: git ref
  summary: Salt's git repository has no branch or tag {ref}
  advice: Tags start with a v, as in `git v3006.9`, and a line's branch is like 3006.x. The branch develop is now master.

- kind: configuration
  match: |
    ERROR\W+(?P<reason_text>.* does not have -[Va] support|Using -a requires -V.*|.* is only possible when installing Salt via git)
    ERROR\W+(?P<reason_text>The directory \S+ for virtualenv already exists|Unsupported URI scheme for \S+)
    ERROR\W+Python error encountered\. (?P<reason_text>This is likely due to passing in a malformed JSON string)
  subject: bootstrap
  summary: "Bootstrap cannot do what its options ask: {reason_text}"
  advice: Change that option. `sh bootstrap-salt.sh -h` describes each.

- kind: permissions
  match: |
    Failed to create the named pipe required to log
  subject: /tmp
  summary: Bootstrap cannot make its log's pipe in /tmp
  advice: >-
    Another run may be under way, or has left /tmp/bootstrap-salt.logpipe behind: remove that once no run is. Otherwise
    /tmp is full or read-only.
  commands: [ls -l /tmp]

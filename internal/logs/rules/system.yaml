# The words in which the system itself refuses something, whichever program passes them on. They rank last, so they
# answer only when no rule knows the program's own message.

- kind: permissions
  rank: outcome
  explainOnly: true
  match: |
    (?:could not|cannot|can't|unable to|failed to) [\w ]{1,40}[ '"]{path}\W*(?:Permission denied|Operation not permitted)
    (?:^|: ){path}: Permission denied
  subject: "{path}"
  summary: The user that ran the command may not use {path}
  advice: >-
    Check the owner and mode of that path and of each directory above it. If it is the system's, run the command with sudo, but for
    pip use a venv instead. If root is refused too, the system protects the path, or it is mounted noexec or read-only.
  commands: ["namei -l {path}"]

- kind: repository
  rank: outcome
  explainOnly: true
  cured: bootstrapped
  match: |
    Could not resolve (?:host|proxy): {host}|Failed to connect to {host} port \d+|unable to resolve host address \W{1,3}{host}
  subject: "{host}"
  summary: This machine cannot reach {host}, so the download fails
  advice: >-
    Check DNS, the route and the firewall on that machine. Behind a proxy, set https_proxy for the command, which sudo does not pass on.
    If other hosts answer, that one is down or gone.

- kind: service
  rank: outcome
  explainOnly: true
  unless: salt
  match: |
    Address already in use
  subject: port
  summary: The program cannot listen, because another process holds its port
  advice: Most often that is an earlier copy of it. Find it and stop it, or give the program another port.
  commands: [ss -ltnp]

- kind: service
  rank: outcome
  explainOnly: true
  match: |
    Failed at step (?:EXEC|CHDIR|USER) spawning {path}: {reason_text}
  subject: "{path}"
  summary: "systemd cannot run {path}: {reason_text}"
  advice: >-
    Check the unit's ExecStart, WorkingDirectory and User. The program must exist and be executable for that user, and so must the
    interpreter in its first line.
  commands: ["namei -l {path}"]

- kind: not-installed
  explainOnly: true
  rank: effect
  when: off-path
  unless: salt
  match: |
    (?:^|\s){program}: command not found
  subject: "{program}"
  summary: "{program} is not on PATH, and pip has put its programs into {scripts_path|a directory that is not}"
  advice: Add that directory to PATH, or run the program with its whole path. It need not be installed again.

- kind: repository
  explainOnly: true
  rank: outcome
  cured: bootstrapped
  match: |
    (?-i:\* ERROR): {reason_text}
  subject: bootstrap
  summary: "Bootstrap stops with: {reason_text}"
  advice: >-
    Its whole output is in /tmp/bootstrap-salt.log, and -D shows more. Use the newest script, since each release of it knows only the
    systems and addresses of its day, or `saltup bootstrap` with the same options.

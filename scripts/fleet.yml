# Puts saltup on each host, runs it there, and leaves one JSON report for each
# host on the controller. docs/fleets.md has the variables.
#
#   ansible-playbook -i hosts fleet.yml -e saltup_release=URL_OR_DIR
#   saltup summarize reports
#
# Only `raw` and `script` run on the hosts, since their Python may be broken or absent.
# Each `raw` names /bin/sh, because the login shell may be csh, as root's is on older FreeBSD.
---
- name: Prepare the reports
  hosts: &hosts "{{ saltup_hosts | default('all') }}"
  gather_facts: false
  become: false
  vars: &settings
    _command: "{{ saltup_command | default('doctor') }}"
    _release: "{{ saltup_release | default(lookup('env', 'SALTUP_BASE_URL')) }}"
    _reports: "{{ saltup_reports | default('reports') | expanduser | realpath }}"
    _report_file: "{{ _reports }}/{{ inventory_hostname | replace('/', '_') }}.json"
  tasks:
    - name: Check the variables
      run_once: true
      ansible.builtin.assert:
        quiet: true
        that:
          - _release | length > 0
          - _command in ['doctor', 'install', 'uninstall']
        fail_msg: >-
          Set saltup_release to the URL or directory that holds a release's checksums.txt and archives,
          and saltup_command to doctor (the default), install or uninstall.

    - name: Write on the controller
      delegate_to: localhost
      check_mode: false
      vars: &as_the_user
        ansible_become: false
      block:
        - name: Make the directory for the reports
          run_once: true
          ansible.builtin.file:
            path: "{{ _reports }}"
            state: directory
          changed_when: false

        # Else a run that is cut short would leave an older run's report in place.
        - name: Mark each host as not yet done
          ansible.builtin.copy:
            dest: "{{ _report_file }}"
            content: "{{ {'schema': 1, 'error': 'The playbook stopped before it was done with this host.'} | to_nice_json }}\n"
          changed_when: false

# No host fails in this play: Ansible would give up after a batch in which all did.
- name: Run saltup
  hosts: *hosts
  serial: "{{ saltup_batch | default(10) }}"
  gather_facts: false
  become: false
  vars:
    <<: *settings
    _targets:
      Linux x86_64: linux_amd64
      Linux aarch64: linux_arm64
      Linux arm64: linux_arm64
      Linux armv6l: linux_arm
      Linux armv7l: linux_arm
      Linux armv8l: linux_arm
      FreeBSD amd64: freebsd_amd64
      FreeBSD arm64: freebsd_arm64
    _url: "{{ _release.rstrip('/') if '://' in _release else 'file://' ~ _release | expanduser | realpath | urlencode }}"
    _cache: "{{ (lookup('env', 'XDG_CACHE_HOME') or '~/.cache') | expanduser }}/saltup/{{ _url | hash('sha1') }}"
    _bin_dir: "{{ saltup_bin_dir | default('/usr/local/bin') }}"
    _given: "{{ saltup_args | default([]) }}"
    _args: "{{ _given if _given is string else _given | map('string') | map('quote') | join(' ') }}"
    # A value goes as JSON, which is YAML, so that text such as "1.10" stays text.
    _configures: >-
      {% for flag, values in [('--set', saltup_settings | default({})), ('--grain', saltup_grains | default({}))] -%}
      {% for name, value in values.items() -%}
      {{ flag }} {{ (name ~ '=' ~ value | to_json(ensure_ascii=false)) | quote }} {% endfor %}{% endfor -%}
      {% for id in saltup_proxies | default([]) %}--proxy-id {{ id | string | quote }} {% endfor -%}
      {% if saltup_master_finger | default('') %}--master-finger {{ saltup_master_finger | string | quote }} {% endif -%}
      {% if saltup_user | default('') %}--user {{ saltup_user | quote }} {% endif -%}
      {% if saltup_masterless | default(false) | bool %}--masterless{% endif %}
    _private: "{{ _command == 'install' and (saltup_settings | default({}) or saltup_grains | default({})) | length > 0 }}"
    _changes: "{{ _command != 'doctor' or '--fix' in _args.split() }}"
    _line: >-
      {{ _command }} --json {{ ('--dry-run' if ansible_check_mode else '--yes') if _changes | bool else '' }}
      {{ _configures if _command == 'install' else '' }} {{ _args }}
  tasks:
    - name: Stop when too many hosts have failed
      ansible.builtin.meta: end_play
      when:
        - saltup_stop_after | default(0) | int > 0
        - >-
          ansible_play_hosts_all | map('extract', hostvars) | selectattr('saltup_failed', 'defined')
          | selectattr('saltup_failed') | list | length >= saltup_stop_after | int

    - name: Ask for the OS, the CPU and the saltup that is there
      ansible.builtin.raw: >-
        echo "saltup:$(uname -s) $(uname -m):$(id -u):";
        f={{ _bin_dir | quote }}/saltup;
        test -x "$f" && (sha256sum "$f" || sha256 "$f" || openssl dgst -sha256 "$f") 2>/dev/null; true
      args: &in_sh
        executable: /bin/sh
      register: _asked
      check_mode: false
      changed_when: false
      ignore_errors: true
      ignore_unreachable: true

    - name: Choose the binary
      vars:
        _uname: "{{ _asked.stdout | default('') | regex_findall('saltup:(.*):[0-9]+:') | first | default('') }}"
      ansible.builtin.set_fact:
        _machine: "{{ _uname }}"
        _target: "{{ _targets[_uname] | default('') }}"
        _sudo: "{{ _asked.stdout | default('') is not search('saltup:.*:0:') }}"

    - name: Fetch the binaries that this batch needs
      run_once: true
      delegate_to: localhost
      check_mode: false
      any_errors_fatal: true
      vars:
        <<: *as_the_user
        _needed: "{{ ansible_play_batch | map('extract', hostvars, '_target') | select | unique | list }}"
      block:
        - name: Make the cache
          ansible.builtin.file:
            path: "{{ _cache }}/{{ item }}"
            state: directory
          loop: "{{ _needed }}"
          changed_when: false

        - name: Download the archive and check its SHA-256
          ansible.builtin.get_url:
            url: "{{ _url }}/saltup_{{ item }}.tar.gz"
            checksum: "sha256:{{ _url }}/checksums.txt"
            dest: "{{ _cache }}/saltup_{{ item }}.tar.gz"
          loop: "{{ _needed }}"
          no_log: "{{ '@' in _url }}"
          changed_when: false

        - name: Unpack it
          ansible.builtin.command:
            argv: [tar, -xzf, "{{ _cache }}/saltup_{{ item }}.tar.gz", -C, "{{ _cache }}/{{ item }}", saltup]
          loop: "{{ _needed }}"
          changed_when: false

        - name: Take the binary's SHA-256
          ansible.builtin.stat:
            path: "{{ _cache }}/{{ item }}/saltup"
            checksum_algorithm: sha256
          loop: "{{ _needed }}"
          register: _binaries

    - name: Work on the host
      become: "{{ _sudo }}"
      check_mode: false
      ignore_errors: true
      ignore_unreachable: true
      vars:
        _binary: "{{ _binaries.results | default([]) | selectattr('item', 'eq', _target) | map(attribute='stat') | first }}"
        _current: "{{ _binary.checksum in _asked.stdout }}"
      when: _target | length > 0
      block:
        - name: Make the directory for saltup
          ansible.builtin.raw: umask 022 && mkdir -p {{ _bin_dir | quote }}
          args: *in_sh
          register: _made
          when: not _current | bool and not ansible_check_mode
          changed_when: false

        # `script` uploads any file and hands it to `executable`: a copy without Python.
        - name: Send saltup
          ansible.builtin.script:
            executable: cp
            cmd: "{{ _binary.path | quote }} {{ (_bin_dir ~ '/.saltup.new') | quote }}"
          register: _sent
          when: _made.rc | default(1) == 0
          changed_when: false

        - name: Put saltup in place
          ansible.builtin.raw: cd {{ _bin_dir | quote }} && chmod 755 .saltup.new && mv -f .saltup.new saltup
          args: *in_sh
          register: _placed
          when: _sent.rc | default(1) == 0
          changed_when: _placed.rc | default(1) == 0

        - name: Run saltup
          ansible.builtin.raw: "{{ _bin_dir | quote }}/saltup {{ _line }}"
          args: *in_sh
          register: _ran
          no_log: "{{ _private }}"
          when: _current | bool or _placed.rc | default(1) == 0
          failed_when: false
          changed_when: >-
            _ran.stdout | default('') is search('(?m)^  "changed": true')

        # It counts as a change, since a real run would put saltup in place.
        - name: Run saltup from a temporary file, in check mode
          ansible.builtin.script:
            cmd: "{{ _binary.path | quote }} {{ _line }}"
          register: _tried
          no_log: "{{ _private }}"
          when: not _current | bool and ansible_check_mode
          failed_when: false
          changed_when: _tried.rc is defined

    - name: Read the result
      vars:
        _last: "{{ [_asked, _made, _sent, _placed, _ran, _tried] | reject('skipped') | list | last }}"
        # Under `ssh -tt` the document arrives among banners and saltup's progress lines.
        _document: >-
          {{ _last.stdout | default('') | regex_findall('(?ms)^\{\s+"schema".*^\}') }}
        _said: "{{ (_last.stdout | default('') ~ ' ' ~ _last.stderr | default('')) | trim or _last.msg | default('') | trim }}"
        _why: >-
          {{ 'There is no saltup release for ' ~ _machine if _machine and not _target else 'saltup did not run: ' ~ _said }}
      ansible.builtin.set_fact:
        saltup_report: >-
          {{ {'schema': 1, 'unreachable': true, 'error': _last.msg | trim} if _last is unreachable
          else _document[0] | from_json if _document else {'schema': 1, 'error': _why} }}
        saltup_failed: "{{ _last.rc | default(1) != 0 or not _document }}"

    - name: Write the report
      delegate_to: localhost
      check_mode: false
      vars: *as_the_user
      ansible.builtin.copy:
        dest: "{{ _report_file }}"
        content: "{{ saltup_report | to_nice_json(indent=2, sort_keys=false) }}\n"
      changed_when: false

- name: Give the verdict
  hosts: *hosts
  gather_facts: false
  become: false
  vars: *settings
  tasks:
    - name: Fail the hosts that need attention
      ansible.builtin.fail:
        msg: "See {{ _report_file }}, or run: saltup summarize {{ _reports | quote }}"
      when: saltup_failed | default(true)

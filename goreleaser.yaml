# docs/releases.md describes what this makes, and how.
version: 2
project_name: saltup

before:
  hooks:
    - rm -rf build
    - scripts/stamp.sh "{{ envOrDefault "SALTUP_RELEASE_URL" "" }}" build/install.sh
    - scripts/manual.sh build

builds:
  - main: ./cmd/saltup
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    # saltup does not speak HTTP/2. Leaving that code out keeps the binary under 20 MB.
    tags: [nethttpomithttp2]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, freebsd]
    goarch: [amd64, arm64, arm]
    # The first Raspberry Pi and the Zero are ARMv6.
    goarm: ["6"]
    ignore:
      - {goos: freebsd, goarch: arm}
    hooks:
      # So that the output directory can be served as it is.
      post: cp build/install.sh "{{ dir (dir .Path) }}/install.sh"

archives:
  # No version in the name: install.sh finds the archive without asking for one.
  - name_template: "saltup_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    builds_info: {owner: root, group: root, mode: 0755, mtime: "{{ .CommitDate }}"}
    files:
      - src: LICENSE
        info: &plain {owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}"}
      - {src: scripts/fleet.yml, strip_parent: true, info: *plain}
      - {src: build/man, dst: man, info: *plain}
      - {src: build/completions, dst: completions, info: *plain}

nfpms:
  - formats: [deb, rpm, archlinux]
    file_name_template: "saltup_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    description: Installs Salt, and finds out why it does not run
    maintainer: The saltup authors
    license: MIT
    section: admin
    mtime: "{{ .CommitDate }}"
    rpm:
      buildhost: localhost
    contents:
      - src: build/man/*.1.gz
        dst: /usr/share/man/man1/
        file_info: &readable {mode: 0644, mtime: "{{ .CommitDate }}"}
      - {src: build/completions/saltup.bash, dst: /usr/share/bash-completion/completions/saltup, file_info: *readable}
      - {src: build/completions/saltup.fish, dst: /usr/share/fish/vendor_completions.d/saltup.fish, file_info: *readable}
      - {src: build/completions/saltup.zsh, dst: /usr/share/zsh/vendor-completions/_saltup, packager: deb, file_info: *readable}
      - {src: build/completions/saltup.zsh, dst: /usr/share/zsh/site-functions/_saltup, packager: rpm, file_info: *readable}
      - {src: build/completions/saltup.zsh, dst: /usr/share/zsh/site-functions/_saltup, packager: archlinux, file_info: *readable}
      - {src: scripts/fleet.yml, dst: /usr/share/saltup/fleet.yml, file_info: *readable}
      - {src: LICENSE, dst: /usr/share/doc/saltup/copyright, file_info: *readable}

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: build/install.sh

release:
  prerelease: auto
  extra_files:
    - glob: build/install.sh

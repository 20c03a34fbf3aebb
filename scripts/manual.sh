#!/bin/sh
# manual.sh DIR writes the man pages to DIR/man and the shell completions to DIR/completions.
set -eu

dir=${1:?usage: manual.sh DIR}
mkdir -p "$dir/man" "$dir/completions"

# The flags are the release's, so that the two builds share what they compile.
GOOS='' GOARCH='' CGO_ENABLED=0 go build -trimpath -tags nethttpomithttp2 -ldflags='-s -w' -o "$dir/saltup" ./cmd/saltup
"$dir/saltup" manual "$dir/man"
gzip -9fn "$dir"/man/*.1
for shell in bash fish zsh; do
	"$dir/saltup" completion $shell >"$dir/completions/saltup.$shell"
done
rm "$dir/saltup"

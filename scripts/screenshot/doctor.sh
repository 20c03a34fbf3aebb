#!/bin/sh
# Draws docs/doctor.svg, the README's picture, from the real program: in the lab,
# Debian's own certbot loses one library and has another hidden by a broken copy.
# Run it as root from the top of the checkout.
set -eu

# shellcheck disable=SC2016 # The lab's shell expands these.
screen=$(go run ./internal/lab/cmd/lab -no-init -- sh -euc '
	dpkg --remove --force-depends python3-josepy >/dev/null 2>&1
	shadow=/usr/local/lib/python3.11/dist-packages/configobj
	mkdir -p "$shadow"
	echo "from collections import MutableMapping" >"$shadow/__init__.py"

	export LANG=C.UTF-8
	tmux new-session -d -x 80 -y 24 "saltup doctor --program certbot"
	timeout 60 sh -c "until tmux capture-pane -p | grep -q recheck; do sleep 1; done"
	tmux send-keys j
	sleep 1
	tmux capture-pane -e -p
' </dev/null)
printf '%s\n' "$screen" | go run ./scripts/screenshot >docs/doctor.svg

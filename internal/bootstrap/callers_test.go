package bootstrap

import "testing"

// The lines that other tools send to bootstrap-salt.sh, with the files that they
// upload first.
func TestCallers(t *testing.T) {
	const cloud = "/tmp/.saltcloud-1f/"
	minionFiles := []string{cloud + "minion", cloud + "minion.pem", cloud + "minion.pub", cloud + "grains", cloud + "deploy.sh"}
	masterFiles := append([]string{cloud + "master", cloud + "master.pem", cloud + "master.pub",
		cloud + "preseed-minion-keys/web1"}, minionFiles...)
	for name, c := range map[string]struct {
		line    string
		uploads []string
		want    request
		files   []string
	}{
		"salt-cloud, a minion": {
			"-c '/tmp/.saltcloud-1f'", minionFiles, request{},
			[]string{"grains 644 moved", "minion 644 moved", "pki/minion/minion.pem 400 moved", "pki/minion/minion.pub 664 moved"},
		},
		"salt-cloud, a master that keeps its files": {
			"-c '/tmp/.saltcloud-1f' -F -S -M -N -K -k '/tmp/.saltcloud-1f/preseed-minion-keys' -P stable 3006", masterFiles,
			request{Version: "3006", Roles: []string{"master", "syndic"}},
			[]string{"grains 644 forced", "master 644 forced", "pki/master/master.pem 400 forced",
				"pki/master/master.pub 664 forced", "pki/master/minions/web1 664 forced"},
		},
		"salt-cloud, a master's files without -M": {
			"-c '/tmp/.saltcloud-1f'", masterFiles[:3], request{}, nil,
		},
		"Vagrant, the first run": {
			`-D -J '{"auto_accept":true}' -j '{"master":"localhost"}' -F -c /tmp -k /tmp/minion-seed-keys -M -x python3 stable 3007.1`,
			[]string{"/tmp/minion", "/tmp/minion.pem", "/tmp/minion.pub", "/tmp/minion-seed-keys/web1",
				"/tmp/bootstrap_salt.sh", "/tmp/master/a-folder"},
			request{Version: "3007.1", Roles: []string{"master", "minion"}},
			[]string{"master 644 forced", "minion 644 forced", "pki/master/minions/web1 664 forced moved",
				"pki/minion/minion.pem 400 forced moved", "pki/minion/minion.pub 664 forced moved"},
		},
		"Vagrant, once Salt is there": {
			"-F -c /tmp -C -M -x python3 stable 3007.1", []string{"/tmp/minion", "/tmp/master"},
			request{ConfigOnly: true, Roles: []string{"master", "minion"}},
			[]string{"master 644 forced moved", "minion 644 forced moved"},
		},
		"Packer, with no arguments": {"", nil, request{}, nil},
		"Packer, for an image": {"-X -d -i base onedir 3006", nil, request{Version: "3006", NoStart: true},
			[]string{"minion_id 644 forced"}},
		"kitchen-salt": {"-P git v3006.8", nil, request{Method: "venv", GitRef: "v3006.8"}, nil},
		"seed.py": {
			"-c /tmp", []string{"/tmp/minion", "/tmp/minion.pem", "/tmp/minion.pub"}, request{},
			[]string{"minion 644 moved", "pki/minion/minion.pem 400 moved", "pki/minion/minion.pub 664 moved"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := newMachine(t, c.uploads...).request(c.line)
			wantRequest(t, got, c.want)
			equal(t, placed(got), c.files)
		})
	}
}

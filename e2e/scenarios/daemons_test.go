package scenarios

const (
	withProxy = `write /etc/salt/proxy 'master: 127.0.0.1' 'proxy: {proxytype: dummy}'
		cat /etc/salt/minion.d/10-timers.conf >>/etc/salt/proxy
		systemctl enable --now salt-proxy@switch1; accept switch1`
	pingProxy = `job switch1 test.ping`

	withAPI = `write /etc/salt/master.d/api.conf 'rest_cherrypy: {port: 8000, disable_ssl: True}'
		apt-get install --yes salt-api; systemctl enable salt-api; restart api`
	askAPI    = `curl --fail --silent --show-error --max-time 5 --insecure http://127.0.0.1:8000/ | grep Welcome`
	removeAPI = `halt api; dpkg --purge salt-api`
)

func daemonFaults() []fault {
	return []fault{
		{
			name: "proxy-has-no-device", on: onDebs,
			given: withProxy,
			put:   `sed -i /proxytype/d /etc/salt/proxy; restart proxy@switch1`,
			proof: pingProxy,
			logs:  `No proxy key found in pillar or opts for id switch1`,
			kinds: "service configuration", names: `switch1`,
		},
		{
			name: "proxy-configuration-does-not-parse", on: onDebs,
			given: withProxy,
			put:   `echo 'grains: [' >>/etc/salt/proxy; restart proxy@switch1`,
			proof: pingProxy,
			logs:  `Error parsing configuration file: /etc/salt/proxy`,
			kinds: "configuration service", names: `/etc/salt/proxy`,
		},
		{
			name: "api-has-no-server", on: onDebs,
			given: withAPI, undo: removeAPI,
			put:   `rm /etc/salt/master.d/api.conf; restart api`,
			proof: askAPI,
			kinds: "configuration service", names: `rest_cherrypy`,
		},
		{
			name: "api-certificate-missing", on: onDebs,
			given: withAPI, undo: removeAPI,
			put: `write /etc/salt/master.d/api.conf 'rest_cherrypy: {port: 8000, ssl_crt: /etc/salt/api.crt, ssl_key: /etc/salt/api.key}'
				restart api`,
			proof: `listens 8000`,
			logs:  `Could not find a certificate: /etc/salt/api.crt`,
			kinds: "configuration service", names: `/etc/salt/api\.crt`,
		},
		{
			name: "api-port-held", on: onDebs,
			given: withAPI, undo: removeAPI,
			put:   `halt api; hold 8000; restart api`,
			proof: askAPI,
			kinds: "service", names: `8000`,
		},
		{
			name:  "unit-deleted",
			put:   `halt minion; rm /etc/systemd/system/salt-minion.service; systemctl daemon-reload`,
			kinds: "service not-installed", names: `salt-minion`, fixable: true,
		},
		{
			name: "packaged-unit-deleted", on: onDebs,
			put:   `unit=/usr/lib/systemd/system/salt-minion.service; halt minion; keep $unit; rm $unit; systemctl daemon-reload`,
			kinds: "service not-installed", names: `salt-minion`, fixable: true,
		},
		{
			name: "unit-masked", on: onDebs,
			put:   `halt minion; systemctl mask salt-minion`,
			kinds: "service", names: `salt-minion.*masked`, fixable: true,
		},
		{
			name:  "unit-starts-a-program-that-is-gone",
			put:   `override minion ExecStart= ExecStart=/usr/local/salt/bin/salt-minion; restart minion`,
			kinds: "service not-installed interpreter-mismatch", names: `/usr/local/salt/bin/salt-minion`,
		},
		{
			name:  "minion-stopped",
			put:   `systemctl stop salt-minion`,
			kinds: "service", names: `salt-minion`, partly: true, fixable: true,
		},
		{
			name:  "master-killed",
			put:   `systemctl kill --signal KILL salt-master; await systemctl is-failed --quiet salt-master`,
			kinds: "service", names: `salt-master`, fixable: true,
		},
		{
			name:  "master-port-held",
			put:   `halt master; hold 4506; restart master`,
			logs:  `Unable to bind socket 0.0.0.0:4506`,
			kinds: "service", names: `4506`,
		},
		{
			name: "master-once-reached-is-gone", on: onTwo,
			putOnMaster: `halt master`,
			kinds:       "master-connection", names: `127\.0\.0\.1`,
		},
	}
}

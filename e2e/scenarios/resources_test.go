package scenarios

import "time"

// aMinute is how long a minion may take to sign in before that is an error, and a little more.
const aMinute = 62 * time.Second

func resourceFaults() []fault {
	const minionDisk = `halt minion; own_disk /var/cache/salt/minion size=4m,nr_inodes=200; restart minion`
	return []fault{
		{
			name:  "minion-disk-full",
			given: minionDisk,
			put:   `fill /var/cache/salt/minion`,
			logs:  `No space left on device`,
			kinds: "resources", names: `/var/cache/salt/minion`,
		},
		{
			name:  "minion-disk-out-of-inodes",
			given: minionDisk,
			put:   `! seq -f /var/cache/salt/minion/mail.%g 200 | xargs touch 2>/dev/null`,
			logs:  `No space left on device`,
			kinds: "resources", names: `(?i)/var/cache/salt/minion.*inode|inode.*/var/cache/salt/minion`,
		},
		{
			name:  "minion-disk-read-only",
			given: minionDisk,
			put:   `halt minion; mount -o remount,ro /var/cache/salt/minion; restart minion`,
			logs:  `Read-only file system`,
			kinds: "resources permissions", names: `/var/cache/salt/minion`,
		},
		{
			name:  "master-disk-full",
			given: `halt master; own_disk /var/cache/salt/master size=128m; restart master minion`,
			put:   `fill /var/cache/salt/master`,
			logs:  `No space left on device`,
			kinds: "resources", names: `/var/cache/salt/master`,
		},
		{
			name:  "minion-has-too-few-open-files",
			put:   `override minion LimitNOFILE=16; restart minion`,
			logs:  `Too many open files`,
			kinds: "resources", names: `LimitNOFILE`,
		},
		{
			name:  "minion-frozen",
			put:   `systemctl kill --signal STOP salt-minion`,
			kinds: "service resources", names: `salt-minion`, fixable: true,
		},
		{
			name:  "master-frozen",
			put:   `systemctl kill --signal STOP salt-master`,
			undo:  `halt master`,
			kinds: "service resources", names: `salt-master`,
		},
		{
			// The grain reads a pipe that nobody writes to, as it might a mount whose server is gone.
			name: "grain-hangs", age: aMinute,
			given: `write /srv/salt/_grains/inventory.py 'def inventory():' '    return {"rack": open("/srv/salt/rack").read()}'
				echo 4 >/srv/salt/rack; job --timeout 60 web1 saltutil.sync_grains`,
			put:   `halt minion; rm /srv/salt/rack; mkfifo /srv/salt/rack; restart minion`,
			kinds: "service resources configuration master-connection", names: `inventory\.py`,
		},
	}
}

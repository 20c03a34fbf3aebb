package scenarios

// withExtension installs a Salt extension with one function, corp.hello, as salt-pip would.
const withExtension = `write $extras/saltext_corp/__init__.py ''
	write $extras/saltext_corp/modules/__init__.py ''
	write $extras/saltext_corp/modules/corp.py 'def hello():' '    return "hello"'
	write $extras/saltext_corp-1.0.dist-info/METADATA 'Metadata-Version: 2.1' 'Name: saltext-corp' 'Version: 1.0'
	write $extras/saltext_corp-1.0.dist-info/entry_points.txt '[salt.loader]' 'saltext.corp = saltext_corp'
	restart minion`

// codeFaults are in the site's own modules, in extensions, and in the files of Salt itself.
func codeFaults() []fault {
	const (
		syncAll    = `; job --timeout 60 web1 saltutil.sync_all`
		withModule = `write /srv/salt/_modules/corp.py 'def hello():' '    return "hello"'` + syncAll
		withGrain  = `write /srv/salt/_grains/rack.py 'def rack():' '    return {"rack": "r4"}'` + syncAll
		callModule = `job web1 corp.hello`
		readGrain  = `job web1 grains.item rack | grep r4`
		// siteCode has the kinds that fit code which does not load.
		siteCode = "optional-dependency missing-module incompatible-dependency configuration"
		ownTree  = "missing-module incompatible-dependency not-installed"
	)
	return []fault{
		{
			name:  "module-does-not-compile",
			given: withModule,
			put:   `echo 'print "loaded"' >>/srv/salt/_modules/corp.py` + syncAll,
			proof: callModule,
			kinds: siteCode, names: `corp\.py`, partly: true,
		},
		{
			// Salt logs this one only at the level debug.
			name:  "module-lacks-a-library",
			given: withModule,
			put:   `echo 'import corp_inventory' >>/srv/salt/_modules/corp.py` + syncAll,
			proof: callModule,
			kinds: siteCode, names: `corp_inventory`, partly: true,
		},
		{
			name:  "grain-raises",
			given: withGrain,
			put:   `write /srv/salt/_grains/rack.py 'def rack():' '    return {"rack": {}["location"]}'` + syncAll + `; restart minion`,
			proof: readGrain,
			logs:  `Failed to load grains defined in grain file rack.rack`,
			kinds: siteCode, names: `rack\.py`, partly: true,
		},
		{
			name:  "grain-lacks-a-library",
			given: withGrain,
			put:   `echo 'import corp_inventory' >>/srv/salt/_grains/rack.py` + syncAll + `; restart minion`,
			proof: readGrain,
			kinds: siteCode, names: `corp_inventory`, partly: true,
		},
		{
			name:  "extension-does-not-import",
			given: withExtension,
			put:   `echo 'from salt.utils.gone import helper' >$extras/saltext_corp/__init__.py; restart minion`,
			proof: callModule,
			kinds: siteCode, names: `saltext.corp`, partly: true,
		},
		{
			name:  "salt-file-cut",
			put:   `cut_source $site/salt/minion.py; restart minion`,
			logs:  `SyntaxError`,
			kinds: ownTree, names: `salt/minion\.py`, fixable: true,
		},
		{
			// Nothing imports this file until a job needs it.
			name:  "salt-module-cut",
			put:   `cut_source $site/salt/modules/test.py; restart minion`,
			kinds: ownTree, names: `salt/modules/test\.py`, fixable: true,
		},
		{
			name:  "library-deleted",
			put:   `keep $site/zmq; rm -r $site/zmq; restart minion`,
			kinds: "missing-module", names: `zmq`, fixable: true,
		},
		{
			name:  "library-hidden-by-a-broken-copy",
			put:   `write $extras/msgpack/__init__.py 'from collections import Mapping'; restart minion`,
			kinds: "shadowed-package", names: `msgpack`, fixable: true,
		},
	}
}

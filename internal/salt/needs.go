package salt

import "slices"

// EntryPoints returns the modules that must import for Salt's daemons and
// salt-call to work. salt.cli.daemons alone proves little: it imports without
// Jinja2, requests or pyzmq.
func EntryPoints() []string {
	return []string{"salt.cli.daemons", "salt.cli.call", "salt.minion", "salt.master", "salt.state", "salt.transport.zeromq"}
}

// Need is a library that Salt does not work without.
type Need struct {
	// Module is its import name.
	Module string
	// TestModule is the module to import in order to test the library. It is a submodule where possible, because the bare
	// name imports even when only an empty folder is left.
	TestModule string
	// Alternatives are other modules of which any one serves as well.
	Alternatives []string
	// Effect says what happens without it.
	Effect string
}

const (
	noStart  = "no Salt command starts"
	noSignIn = "local calls work, but a minion cannot sign in to its master"
)

// Salt's metadata declares about 40 libraries, and a healthy Salt may lack most of them. This table has only those
// without which Salt stops working.
var needs = []struct {
	Need
	span
}{
	{Need{"yaml", "yaml.constructor", nil, noStart}, span{}},
	{Need{"jinja2", "jinja2.ext", nil, noStart}, span{}},
	{Need{"markupsafe", "markupsafe", nil, noStart}, span{}},
	{Need{"msgpack", "msgpack", nil, noStart}, span{}},
	{Need{"distro", "distro", nil, noStart}, span{from: "3001"}},
	{Need{"packaging", "packaging.version", nil, noStart}, span{from: "3006"}},
	{Need{"looseversion", "looseversion", nil, noStart}, span{from: "3006"}},
	// From 3000 to 3006, Salt carries its own copy of tornado.
	{Need{"tornado", "tornado.gen", nil, noStart}, span{fixed: "3000"}},
	{Need{"tornado", "tornado.gen", nil, noStart}, span{from: "3007"}},
	{Need{"zmq", "zmq.eventloop", nil, "local calls work, but the daemons cannot connect"}, span{}},
	{Need{"Cryptodome", "Cryptodome.Cipher.AES", []string{"M2Crypto", "Crypto"}, noSignIn}, span{fixed: "3006.9"}},
	{Need{"cryptography", "cryptography.hazmat.primitives.asymmetric.rsa", nil, noSignIn}, span{from: "3006.9", fixed: "3007"}},
	// 3007 was branched before cryptography took over, and changed in 3007.2.
	{Need{"Cryptodome", "Cryptodome.Cipher.AES", []string{"M2Crypto", "Crypto"}, noSignIn}, span{from: "3007", fixed: "3007.2"}},
	{Need{"cryptography", "cryptography.hazmat.primitives.asymmetric.rsa", nil, noSignIn}, span{from: "3007.2"}},
	{Need{"requests", "requests.adapters", nil, "a ping works, but the master and state runs fail"}, span{from: "3007"}},
	{Need{"psutil", "psutil", nil, noStart}, span{from: "3008"}},
}

// Needs returns the libraries that a release cannot work without. For an
// unknown release it returns those that every release needs.
func Needs(v Version) []Need {
	var list []Need
	for _, row := range needs {
		if row.span == (span{}) || (!v.IsZero() && row.holds(v)) {
			list = append(list, row.Need)
		}
	}
	return list
}

// EverNeeds reports whether some release of Salt cannot work without a module.
func EverNeeds(module string) bool {
	for _, row := range needs {
		if row.Module == module || slices.Contains(row.Alternatives, module) {
			return true
		}
	}
	return false
}

// Bundles reports whether a onedir ships with a module. If so, any other copy of the module can only hide the bundled
// one.
func Bundles(module string) bool {
	return (EverNeeds(module) && module != "M2Crypto" && module != "Crypto") || slices.Contains(bundled, module)
}

var bundled = []string{
	"_cffi_backend", "aiohttp", "attr", "certifi", "cffi", "chardet", "charset_normalizer", "dateutil", "idna",
	"importlib_metadata", "jmespath", "more_itertools", "OpenSSL", "pkg_resources", "setuptools", "six",
	"typing_extensions", "urllib3", "zipp",
}

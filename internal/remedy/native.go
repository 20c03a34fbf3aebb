package remedy

import (
	"path"
	"strings"
)

// natives gives the package of a shared library on Debian, Arch, FreeBSD, RHEL
// and Alpine. Debian puts the library's version in the name: "%" stands for it.
var natives = map[string][5]string{
	"libcrypt":       {"libcrypt%", "libxcrypt-compat", "", "libxcrypt-compat", "gcompat"},
	"libssl":         {"libssl%", "openssl", "openssl", "openssl-libs", "openssl"},
	"libcrypto":      {"libssl%", "openssl", "openssl", "openssl-libs", "openssl"},
	"libffi":         {"libffi%", "libffi", "libffi", "libffi", "libffi"},
	"libzmq":         {"libzmq%", "zeromq", "libzmq4", "zeromq", "libzmq"},
	"libsodium":      {"libsodium%", "libsodium", "libsodium", "libsodium", "libsodium"},
	"libyaml-0":      {"libyaml-0-%", "libyaml", "libyaml", "libyaml", "yaml"},
	"libgit2":        {"libgit2-%", "libgit2", "libgit2", "libgit2", "libgit2"},
	"libssh2":        {"libssh2-%", "libssh2", "libssh2", "libssh2", "libssh2"},
	"libgcc_s":       {"libgcc-s%", "gcc-libs", "", "libgcc", "libgcc"},
	"libstdc++":      {"libstdc++%", "gcc-libs", "", "libstdc++", "libstdc++"},
	"libz":           {"zlib1g", "zlib", "", "zlib", "zlib"},
	"libsqlite3":     {"libsqlite3-%", "sqlite", "sqlite3", "sqlite-libs", "sqlite-libs"},
	"libpq":          {"libpq%", "postgresql-libs", "", "libpq", "libpq"},
	"libmariadb":     {"libmariadb%", "mariadb-libs", "", "mariadb-connector-c", "mariadb-connector-c"},
	"libmysqlclient": {"libmysqlclient%", "", "", "mysql-libs", ""},
	"libxml2":        {"libxml2", "libxml2", "libxml2", "libxml2", "libxml2"},
	"libxslt":        {"libxslt1.1", "libxslt", "libxslt", "libxslt", "libxslt"},
	"libcurl":        {"libcurl%", "curl", "curl", "libcurl", "libcurl"},
	"libaugeas":      {"libaugeas%", "augeas", "augeas", "augeas-libs", "augeas-libs"},
	"libvirt":        {"libvirt%", "libvirt", "libvirt", "libvirt-libs", "libvirt-libs"},
	"libsystemd":     {"libsystemd%", "systemd-libs", "", "systemd-libs", ""},
	"libnsl":         {"libnsl%", "libnsl", "", "libnsl", "libnsl"},
}

// NativePackage returns the package that holds a shared library, such as
// "libcrypt.so.1", in the target's family, or "" when the table does not say.
func NativePackage(t Target, soname string) string {
	stem, version, _ := strings.Cut(path.Base(soname), ".so")
	column := t.family().nativeColumn
	if column == 0 {
		return ""
	}
	name := natives[stem][column-1]
	if version == "" && strings.Contains(name, "%") {
		return ""
	}
	return strings.ReplaceAll(name, "%", strings.TrimPrefix(version, "."))
}

// Native says what to do about a shared library that the dynamic linker cannot find.
func Native(t Target, soname string) Remedy {
	const rebuild = " If the system has only another version of it, what needs it was built for another release: " +
		"reinstall that from a build for this one."
	if name := NativePackage(t, soname); name != "" {
		advice := "Install " + name + ", which holds " + soname + "." + rebuild
		return checkedAgainstRepository(t, name, Advise(advice, t.InstallPackages(name))).saying(advice)
	}
	advice := "Install the package that holds " + soname
	debian, arch := NativePackage(Target{Family: "debian"}, soname), NativePackage(Target{Family: "arch"}, soname)
	if t.Family == "" && debian != "" && arch != "" {
		advice += " (" + debian + " on Debian, " + NativePackage(Target{Family: "rhel"}, soname) + " on RHEL, " + arch + " on Arch)"
	}
	return Advise(advice + "." + rebuild)
}

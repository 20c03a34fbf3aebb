package saltconf

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// Keys returns the names of the top-level settings, in order.
func (c *Config) Keys() []string { return slices.Sorted(maps.Keys(c.settings)) }

// Get returns a top-level setting, in one of the types of Value.
func (c *Config) Get(key string) (value any, ok bool) {
	s, ok := c.settings[key]
	return s.value, ok
}

// Where returns the place whose value of key counts. Its Path is empty when no file sets it.
func (c *Config) Where(key string) Position { return c.settings[key].Position }

// String returns a setting as text, or "" when it is unset, a list or a mapping.
func (c *Config) String(key string) string { return scalarText(c.settings[key].value) }

// Strings returns a setting that may be one value or a list of them.
func (c *Config) Strings(key string) []string { return stringList(c.settings[key].value) }

// Port returns a setting that is a TCP port, or else usual.
func (c *Config) Port(key string, usual int) int {
	if port, ok := parsePort(c.String(key)); ok {
		return port
	}
	return usual
}

func parsePort(s string) (int, bool) {
	port, err := strconv.ParseUint(s, 10, 16)
	return int(port), err == nil && port > 0
}

// scalarText returns a single value as text, much as Python's str would. It returns "" for a list or a mapping.
func scalarText(value any) string {
	switch value := value.(type) {
	case nil, []any, map[string]any:
		return ""
	case bool:
		if value {
			return "True"
		}
		return "False"
	}
	return fmt.Sprint(value)
}

func stringList(value any) []string {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	var texts []string
	for _, item := range list {
		if s := scalarText(item); s != "" {
			texts = append(texts, s)
		}
	}
	return texts
}

// ID returns the minion's id: the setting, else the first line of minion_id. It
// is "" while Salt has yet to choose one.
func (c *Config) ID() string {
	if id := cmp.Or(c.Instance, c.String("id")); id != "" || c.settings["minion_id_caching"].value == false {
		return id
	}
	data, _ := c.contents(filepath.Join(c.Dir, "minion_id"))
	first, _, _ := strings.Cut(text.Decode(data), "\n")
	if id := strings.TrimSpace(first); id != "localhost" {
		return id
	}
	return ""
}

// User returns the account that the daemon changes to once it has started, or
// "" when it stays as it is.
func (c *Config) User() string {
	if c.Role == salt.Syndic {
		return cmp.Or(c.String("syndic_user"), c.String("user"))
	}
	return c.String("user")
}

// PKIDir returns the directory of the role's keys. A syndic signs in to its master with the minion's keys.
func (c *Config) PKIDir() string {
	side := "minion"
	switch c.Role {
	case salt.Master, salt.API:
		side = "master"
	case salt.Proxy:
		side = "proxy"
	}
	return c.path("pki_dir", filepath.Join(c.Dir, "pki", side))
}

// CacheDir returns the directory of the role's cache.
func (c *Config) CacheDir() string {
	if c.Role == salt.Minion || c.Role == salt.Proxy {
		return filepath.Join(c.path("cachedir", "/var/cache/salt/"+c.Role), c.Instance)
	}
	return c.path("cachedir", "/var/cache/salt/master")
}

// SocketDir returns the directory of the role's sockets. Salt puts it in the cache when its own path is much longer.
func (c *Config) SocketDir() string {
	side := salt.Master
	if c.Role == salt.Minion || c.Role == salt.Proxy {
		side = c.Role
	}
	dir := cmp.Or(c.String("sock_dir"), "/var/run/salt/"+side)
	if len(dir) > len(cmp.Or(c.String("cachedir"), "/var/cache/salt/"+side))+10 {
		return filepath.Join(c.CacheDir(), ".salt-unix")
	}
	return c.path("sock_dir", dir)
}

// LogFile returns the daemon's log file, or "" when it logs to syslog.
func (c *Config) LogFile() string {
	key := cmp.Or(map[string]string{salt.API: "api_logfile", salt.Syndic: "syndic_log_file"}[c.Role], "log_file")
	if strings.Contains(c.String(key), "://") {
		return ""
	}
	return c.path(key, "/var/log/salt/"+c.Role)
}

// PIDFile returns where the daemon writes its process id.
func (c *Config) PIDFile() string {
	key := cmp.Or(map[string]string{salt.API: "api_pidfile", salt.Syndic: "syndic_pidfile"}[c.Role], "pidfile")
	return c.path(key, "/var/run/"+salt.Program(c.Role)+".pid")
}

// path returns a setting that is a path, which Salt puts under root_dir.
func (c *Config) path(key, usual string) string {
	path, root := cmp.Or(c.String(key), usual), filepath.Join("/", c.String("root_dir"))
	if strings.HasPrefix(path, root+"/") {
		return path
	}
	return filepath.Join(root, path)
}

// Masterless reports whether the minion is set to work without a master.
func (c *Config) Masterless() bool {
	return c.String("master_type") == "disable" ||
		(c.String("file_client") == "local" && c.settings["use_master_when_local"].value != true)
}

// Master is a master that a minion or a syndic is set to use.
type Master struct {
	Host                     string
	RequestPort, PublishPort int
}

// MasterKey returns the name of the setting that Masters reads.
func (c *Config) MasterKey() string {
	return cmp.Or(salt.RoleNamed(c.Role).MasterSetting, "master")
}

// Masters returns the masters that the files name, and never Salt's default of
// "salt". There are none when a function or sdb chooses them as the daemon
// starts. The error is an *Error.
func (c *Config) Masters() ([]Master, error) {
	if c.String("master_type") == "func" {
		return nil, nil
	}
	key := c.MasterKey()
	if _, ok := c.settings[key].value.(map[string]any); ok {
		return nil, &Error{c.Where(key), fmt.Errorf("%s must be a host or a list of hosts", key)}
	}
	var masters []Master
	for _, address := range c.Strings(key) {
		if strings.HasPrefix(address, "sdb://") {
			continue
		}
		master, err := ParseMaster(address)
		if err != nil {
			return nil, &Error{c.Where(key), err}
		}
		master.RequestPort = cmp.Or(master.RequestPort, c.Port(key+"_port", c.Port("master_port", salt.RequestPort)))
		master.PublishPort = c.Port("publish_port", salt.PublishPort)
		masters = append(masters, master)
	}
	return masters, nil
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,255}$`)

// ParseMaster reads host, host:port, an IPv6 address or [address]:port. A port
// that is not given is 0.
func ParseMaster(address string) (Master, error) {
	name, port := address, 0
	if before, after, err := net.SplitHostPort(address); err == nil {
		var ok bool
		if port, ok = parsePort(after); ok {
			name = before
		}
	}
	if ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(name, "["), "]")); err == nil {
		return Master{Host: ip.String(), RequestPort: port}, nil
	}
	if !hostName.MatchString(name) {
		return Master{}, fmt.Errorf("%q is not a master's address: give a host name or an IP address, with :PORT if need be",
			text.RedactURL(address))
	}
	return Master{Host: name, RequestPort: port}, nil
}

package saltconf

import (
	"cmp"

	"github.com/saltup/saltup/internal/salt"
)

// WebServer is one of the servers that salt-api runs.
type WebServer struct {
	// Setting is its name in the master's configuration, such as rest_cherrypy.
	Setting string
	// Host is empty for all addresses, and Port is 0 when no valid port is set.
	Host string
	Port int
	// TLS is whether it needs a certificate and a key. Their paths are empty when they are not set.
	TLS              bool
	Certificate, Key string
}

// WebServers returns the servers that the configuration of an API asks for.
func (c *Config) WebServers() []WebServer {
	var servers []WebServer
	for _, name := range salt.RoleNamed(c.Role).WorkSettings {
		value, set := c.Get(name)
		if !set {
			continue
		}
		options, _ := value.(map[string]any)
		server := WebServer{
			Setting: name, Host: cmp.Or(scalarText(options["host"]), scalarText(options["address"])),
			TLS:         name != "rest_wsgi" && isFalse(options["disable_ssl"]),
			Certificate: scalarText(options["ssl_crt"]), Key: scalarText(options["ssl_key"]),
		}
		if port, ok := parsePort(scalarText(options["port"])); ok {
			server.Port = port
		}
		servers = append(servers, server)
	}
	return servers
}

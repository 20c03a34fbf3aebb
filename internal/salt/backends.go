package salt

import (
	"slices"
	"strings"
)

// Backend is a feature of Salt that loads only when a library is installed.
type Backend struct {
	// Name is what users call it.
	Name string
	// Files are its names in Salt's loader. The loader uses the file's name, which can differ from the public one:
	// "dockermod" for docker.
	Files []string
	// Modules are the import names of the libraries, best first. Any one will do.
	Modules []string
}

// Each row is the name, then the files, then the modules.
var backends = [][3]string{
	{"mysql", "mysql", "pymysql MySQLdb"},
	{"docker", "dockermod dockerng dockerio", "docker"},
	{"gitfs", "gitfs git_pillar", "pygit2 git"},
	{"mongodb", "mongodb mongo mongo_return mongo_future_return", "pymongo"},
	{"redis", "redismod redis_return redis_cache", "redis"},
	{"pgjsonb", "pgjsonb postgres_local_cache", "psycopg2"},
	{"ldap", "ldapmod ldap3 pillar_ldap", "ldap"},
	{"inotify", "inotify", "pyinotify"},
	{"watchdog", "watchdog", "watchdog"},
	{"journald", "journald", "systemd"},
	{"network_settings", "network_settings", "pyroute2"},
	{"rest_cherrypy", "rest_cherrypy", "cherrypy"},
	{"x509", "x509 x509_v2", "cryptography M2Crypto"},
	{"tls", "tls", "OpenSSL"},
	{"gpg", "gpg", "gnupg"},
	{"nacl", "nacl", "nacl libnacl"},
	{"augeas", "augeas_cfg augeas", "augeas"},
	{"virt", "virt libvirt libvirt_events", "libvirt"},
	{"lxd", "lxd", "pylxd"},
	{"boto3", "boto3_route53 boto3_sns boto3_elasticache", "boto3"},
	{"boto", "boto_ec2 boto_vpc", "boto3 boto"},
	{"elasticsearch", "elasticsearch", "elasticsearch"},
	{"etcd", "etcd_mod etcd_pillar etcd_return etcd_cache", "etcd"},
	{"consul", "consul_pillar", "consul"},
	{"influxdb", "influxdbmod", "influxdb"},
	{"kubernetes", "kubernetesmod", "kubernetes"},
	{"memcached", "memcached memcache_return", "memcache"},
	{"mssql", "mssql", "pymssql"},
	{"odbc", "odbc", "pyodbc"},
	{"cassandra", "cassandra_cql", "cassandra"},
	{"kafka", "kafka_return", "confluent_kafka"},
	{"zookeeper", "zookeeper zk_concurrency", "kazoo"},
	{"jenkins", "jenkinsmod", "jenkins"},
	{"github", "github", "github"},
	{"keystone", "keystone", "keystoneclient"},
	{"napalm", "napalm_mod napalm_network", "napalm"},
	{"netmiko", "netmiko_mod", "netmiko"},
	{"junos", "junos", "jnpr"},
	{"vsphere", "vsphere vmware", "pyVmomi"},
	{"libcloud", "libcloud_dns libcloud_storage libcloud_compute", "libcloud"},
	{"netaddress", "netaddress", "netaddr"},
	{"ddns", "ddns", "dns"},
	{"ps", "ps", "psutil"},
	{"mako", "mako", "mako"},
	{"keystore", "keystore", "jks"},
}

// BackendFor returns the backend that a name refers to. The name may come from Salt's output or from a configuration
// file, as in "docker", "dockermod" or "mysql_user.present".
func BackendFor(name string) (Backend, bool) {
	name, _, _ = strings.Cut(name, ".")
	stem, _, _ := strings.Cut(name, "_")
	for _, key := range []string{name, stem} {
		for _, row := range backends {
			if files := strings.Fields(row[1]); key == row[0] || slices.Contains(files, key) {
				return Backend{row[0], files, strings.Fields(row[2])}, true
			}
		}
	}
	return Backend{}, false
}

// BackendOf returns the backend that uses a library, given its import name.
func BackendOf(module string) (Backend, bool) {
	for _, row := range backends {
		if slices.Contains(strings.Fields(row[2]), module) {
			return BackendFor(row[0])
		}
	}
	return Backend{}, false
}

// programs maps a Salt module to the program that must be installed for the module to load.
var programs = map[string]string{
	"postgres": "psql", "git": "git", "hg": "hg", "svn": "svn", "npm": "npm", "zfs": "zfs", "zpool": "zpool",
	"lvm": "lvm", "iptables": "iptables", "nftables": "nft", "firewalld": "firewall-cmd", "ipset": "ipset",
	"nginx": "nginx", "rabbitmq": "rabbitmqctl", "rsync": "rsync", "acl": "getfacl", "dig": "dig", "cron": "crontab",
	"virtualenv": "virtualenv", "at": "at", "selinux": "semanage", "glusterfs": "gluster", "raid": "mdadm",
}

// ProgramFor returns the program that a module or a state, such as
// "postgres_user.present", needs on PATH, or "".
func ProgramFor(name string) string {
	name, _, _ = strings.Cut(name, ".")
	stem, _, _ := strings.Cut(name, "_")
	return programs[stem]
}

"""Where Salt keeps its files."""

CONFIG_DIR = "/etc/salt"
LOGS_DIR = "/var/log/salt"
PIDFILE_DIR = "/var/run"

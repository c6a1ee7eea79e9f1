#!/bin/sh
# Gives an empty volume a config, then runs sitemon with the container's arguments.
set -eu

if [ ! -e "$SITEMON_CONFIG" ]; then
    cat > "$SITEMON_CONFIG" <<'CONFIG'
# sitemon's settings. Each "${NAME}" is a variable of the container.

database = "${SITEMON_DATABASE}"

[dashboard]
password = "${DASHBOARD_PASSWORD}"
CONFIG
fi

exec sitemon "$@"

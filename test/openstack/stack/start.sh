# Starts the services, in the sandbox that scripts/openstack.sh has made.
# shellcheck shell=bash

say() { echo "openstack: $* (${SECONDS} s)" >&2; }

python() {
	PYTHONPYCACHEPREFIX=/run/bytecode PYTHONWARNINGS=ignore PYTHONPATH=/run/debian/usr/lib/python3/dist-packages \
		exec python3 "$@"
}

# Debian's `erl` script knows only the installed path, so this does what it would.
rabbitmq() {
	export ROOTDIR=/run/debian/usr/lib/erlang EMU=beam PROGNAME=erl
	BINDIR=$(echo $ROOTDIR/erts-*/bin)
	ln -s "$BINDIR/erlexec" /run/bin/erl
	export BINDIR RABBITMQ_NODENAME=rabbit@localhost RABBITMQ_LOGS=- \
		RABBITMQ_CONF_ENV_FILE=/run/none RABBITMQ_CONFIG_FILE=/run/stack/rabbitmq.conf RABBITMQ_ADVANCED_CONFIG_FILE=/run/none.config \
		RABBITMQ_MNESIA_BASE=/run/rabbitmq RABBITMQ_LOG_BASE=/run/rabbitmq RABBITMQ_ENABLED_PLUGINS_FILE=/run/plugins \
		RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}'
	ERL_EPMD_ADDRESS=127.0.0.1 "$BINDIR/epmd" -daemon
	exec /run/debian/usr/lib/rabbitmq/lib/rabbitmq_server-*/sbin/rabbitmq-server
}

# start NAME COMMAND... leaves NAME.pid and log/NAME in /run.
start() {
	"${@:2}" >"/run/log/$1" 2>&1 </dev/null &
	echo $! >"/run/$1.pid"
}

give_up() {
	tail -n 40 "/run/log/$1" >&2
	say "$1 $2"
	exit 1
}

# await NAME COMMAND... returns once the command succeeds.
await() {
	local deadline=$((SECONDS + 600))
	until ("${@:2}") 2>/dev/null; do
		kill -0 "$(cat "/run/$1.pid")" 2>/dev/null || give_up "$1" "has ended"
		[ $SECONDS -lt $deadline ] || give_up "$1" "was not ready in 10 minutes"
		sleep 0.5
	done
	say "$1 is ready"
}

listens() { : <>"/dev/tcp/127.0.0.1/$1"; }

start rabbitmq rabbitmq
start stubs python /run/stack/stubs.py
for service in keystone placement cinder; do
	start $service python /run/stack/serve.py $service
done
await keystone listens 5000
await placement listens 8778
# Nova's scheduler starts only if Placement answers. It waits for the broker by itself.
start nova python /run/stack/serve.py nova
await stubs listens 9292
await cinder listens 8776
await rabbitmq listens 5672
await nova listens 8774
start compute python /run/stack/serve.py compute
# A server can be placed once the host is in its cell and Placement has its inventory.
await compute eval "grep -q 'Discovered 1 new hosts' /run/log/nova && grep -q 'PUT .*/inventories' /run/log/placement"

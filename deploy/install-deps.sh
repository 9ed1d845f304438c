#!/bin/bash
# install-deps.sh SET...: installs the Debian 12 packages that those sets need and that are missing.
# install-deps.sh --list SET: only names the packages of that set.
set -euo pipefail

libraries='libbpf-dev libelf-dev zlib1g-dev libevent-dev libjson-c-dev libyaml-dev libncurses-dev libssl-dev libc6-dev'
case $(uname -m) in
aarch64) qemu='qemu-system-arm' arm64_gcc=gcc ;;
*) qemu='qemu-system-x86' arm64_gcc='gcc-aarch64-linux-gnu' ;;
esac
guests="$qemu busybox-static cpio kmod xz-utils"

declare -A sets=(
	[libraries]=$libraries
	[build]="gcc make pkgconf clang-16 llvm-16 bpftool $libraries"
	[cross-amd64]='gcc-x86-64-linux-gnu'
	[cross-arm64]='gcc-aarch64-linux-gnu'
	[emulator]='qemu-user'
	[test-arm64]="$arm64_gcc qemu-system-arm cpio kmod xz-utils python3 python3-pytest golang-go"
	[demo]='python3 nginx'
	[test]='libcmocka-dev python3 python3-pytest nginx gunicorn nodejs php8.2-fpm openssl iproute2
		util-linux mount golang-go default-jdk-headless skopeo
		haproxy hey wrk apache2-utils curl nghttp2-client python3-grpcio ethtool nftables iptables strace systemd
		golang-google-grpc-dev python3-websockets python3-pytest-xdist libclang-rt-16-dev
		redis-server python3-redis rabbitmq-server python3-pika postgresql-15 pgbouncer python3-aiosmtpd cron
		mosquitto nats-server python3-paho-mqtt uvicorn python3-hypercorn python3-h2
		ruby-sidekiq python3-celery python3-rq liburing-dev
		bash-completion zsh fish groff-base tmux prometheus python3-psycopg2 python3-yaml
		mariadb-server-core python3-pymysql vsftpd'
	[conformance]='apache2-bin caddy varnish tomcat10-common puma
		memcached etcd-server openssh-server rsync
		dnsmasq-base python3-pymemcache
		python3-websocket python3-paramiko python3-dnspython golang-github-nats-io-go-nats-dev
		pgpool2 python3-django-q opensmtpd unbound beanstalkd'
	[bench]='bpftrace linux-perf'
	[lint]='clang-format-16 clang-tidy-16 shellcheck flake8 golang-go'
)
sets[test]+=" $guests"
sets[lint]+=" $guests"

if [ "${1:-}" = --list ]; then
	xargs <<<"${sets[$2]}"
	exit
fi

missing=()
for set in "$@"; do
	for package in ${sets[$set]}; do
		status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) || true
		[ "$status" != installed ] || continue
		if [ "$package" = opensmtpd ] && [ -e /usr/sbin/sendmail ]; then
			echo "$0: leaving out $package, which would replace this machine's mail transport" >&2
		else
			missing+=("$package")
		fi
	done
done
[ ${#missing[@]} -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
	echo "$0: this is not Debian; carrying on, but these or their like are needed: ${missing[*]}" >&2
	exit 0
fi

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
echo "Installing ${missing[*]}"

# Debian starts a server as soon as it is installed, on its public port. We want only the programs.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
	trap '"${as_root[@]}" rm -f $policy' EXIT
	printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" install /dev/stdin $policy
fi
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
	apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null

for package in "${missing[@]}"; do
	case $package in
	postgresql-*) services=postgresql ;;
	openssh-server) services=ssh ;;
	etcd-server) services=etcd ;;
	varnish) services='varnish varnishncsa' ;;
	pgpool2 | opensmtpd | unbound | beanstalkd) services=$package ;;
	nginx | haproxy | prometheus | caddy | pgbouncer | memcached | mosquitto | rsync | vsftpd | php*-fpm | *-server)
		services=$package ;;
	*) services= ;;
	esac
	for service in $services; do
		# Some packages bring only a unit, and no init script.
		if [ -e "/etc/init.d/$service" ]; then
			"${as_root[@]}" update-rc.d "$service" disable
		else
			"${as_root[@]}" systemctl --quiet disable "$service"
		fi
	done
done

#!/bin/busybox sh
# shellcheck shell=dash
# PID 1 of a guest. Its root is the host's, read-only, under a tmpfs overlay.
set -e

# systemd is shown none of this machine's units or generators, so it starts nothing but the job.
if [ "${1:-}" = job ] && [ $$ = 1 ] && [ -e /run/job/systemd ]; then
	/run/busybox mkdir /run/units /run/no-generators
	for target in sysinit basic shutdown sockets; do
		printf '[Unit]\nDefaultDependencies=no\n' >/run/units/$target.target
	done
	printf '%s\n' '[Service]' TasksMax=infinity 'ExecStart=/run/busybox sh /run/init job' \
		>/run/units/job.service
	export SYSTEMD_UNIT_PATH=/run/systemd/transient:/run/systemd/system.control:/run/systemd/system:/run/units
	export SYSTEMD_GENERATOR_PATH=/run/no-generators
	exec /lib/systemd/systemd --unit=job.service
fi

if [ "${1:-}" = job ]; then
	status=0
	/bin/bash /run/job/command </dev/null >/run/job/output 2>&1 || status=$?
	echo $status >/run/job/status
	/run/busybox reboot -f
fi

/bin/busybox --install -s /bin
for module in /modules/*.ko; do
	insmod "$module"
done

ninep=trans=virtio,version=9p2000.L,msize=512000
mkdir /host /scratch /guest
mount -t 9p -o $ninep,ro,cache=loose host /host
mount -t tmpfs -o mode=755 tmpfs /scratch
mkdir /scratch/upper /scratch/work
mount -t overlay -o lowerdir=/host,upperdir=/scratch/upper,workdir=/scratch/work overlay /guest

cd /guest
mount -t proc proc proc
mount -t sysfs sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t devtmpfs devtmpfs dev
mkdir dev/pts dev/shm
mount -t devpts devpts dev/pts
mount -t tmpfs tmpfs dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
mount -t tmpfs -o mode=755 tmpfs run
mkdir run/job
mount -t 9p -o $ninep job run/job

cp /bin/busybox /init run/
ip link set lo up
exec switch_root /guest /run/busybox sh /run/init job

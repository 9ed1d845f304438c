#!/bin/bash
# boot.sh SERIES COMMAND...: runs COMMAND as root, in this directory, in a QEMU guest that has that
# kernel and no network device. Prints its output and exits with its status. The guest cannot
# write to this machine, except in /run/job, which is build/vm/SERIES/job here. With no COMMAND,
# this only fetches what the guest needs.
#
# GUEST_INIT=systemd makes systemd PID 1. GUEST_NAME takes the place of "job" in that path, for two
# guests of one series at a time. GUEST_MEMORY is in MB, and GUEST_TIMEOUT in seconds.
#
# GUEST_ARCH=arm64 on another machine emulates that one, in build/arm64/vm. Its root is what root.sh
# has unpacked, with this checkout at its usual path, and build/arm64 in the place of build.
set -euo pipefail

series=$1
shift
here=$(dirname "$(readlink -f "$0")")
top=$(dirname "$here")
host_arch=$(dpkg --print-architecture)
arch=${GUEST_ARCH:-$host_arch}
build=$top/build
[ "$arch" = "$host_arch" ] || build+=/$arch
dir=$build/vm/$series
job=$dir/${GUEST_NAME:-job}

case $arch in
amd64)
	emulator=(qemu-system-x86_64)
	# With all the features of "max", a scenario takes about 40% longer to emulate.
	cpu=qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq
	console='console=ttyS0 tsc=reliable no_timer_check'
	;;
arm64)
	emulator=(qemu-system-aarch64 -machine 'virt,gic-version=max')
	# That of many servers. Emulating the pointer authentication of "max" is very slow.
	cpu=neoverse-n1
	console='console=ttyAMA0'
	;;
*)
	echo "$0: GUEST_ARCH is amd64 or arm64" >&2
	exit 2
	;;
esac

has_kvm() {
	[ "$arch" = "$host_arch" ] && [ -w /dev/kvm ] && { [ "$arch" = arm64 ] || grep -qwE 'vmx|svm' /proc/cpuinfo; }
}

# /dev/kvm can exist, and hang the guest, where the CPU has no virtualisation to offer. With
# several TCG threads, QEMU 7.2 crashes a kernel that patches its own code, as attaching BPF does.
machine=(-accel 'tcg,thread=single' -cpu "$cpu" -smp 1)
emulated=1
if has_kvm; then
	machine=(-accel kvm -cpu host -smp 2)
	emulated=0
fi

read_only=security_model=none,readonly=on,multidevs=remap
shares=(-virtfs "local,path=/,mount_tag=host,$read_only")
busybox=/bin/busybox
if [ "$arch" != "$host_arch" ]; then
	"$here/root.sh" "$arch"
	shares=(-virtfs "local,path=$build/root,mount_tag=host,$read_only"
		-virtfs "local,path=$top,mount_tag=checkout,$read_only")
	busybox=$build/root$busybox
fi

"$here/kernel.sh" "$series" "$arch" "$dir" "$busybox"
[ $# -gt 0 ] || exit 0
rm -rf "$job"
mkdir "$job"
touch "$job/output"
{
	echo 'export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root EBBTIDE_TEST_GUEST=1'
	echo "export EBBTIDE_TEST_EMULATED=$emulated EBBTIDE_TEST_INIT=${GUEST_INIT:-plain}"
	if [ "$arch" != "$host_arch" ]; then
		printf 'mount --mkdir -t 9p -o trans=virtio,msize=512000,ro,cache=loose checkout %q\n' "$top"
	fi
	printf 'mkdir -p /usr/lib/modules; mount --bind %q /usr/lib/modules\n' "$dir/lib/modules"
	[ "$arch" = "$host_arch" ] || printf 'mount --bind %q %q\n' "$build" "$top/build"
	printf 'cd %q\n' "$PWD"
	printf '%q ' "$@"
} >"$job/command"
[ "${GUEST_INIT:-}" != systemd ] || touch "$job/systemd"

timeout --foreground "${GUEST_TIMEOUT:-1500}" "${emulator[@]}" "${machine[@]}" -m "${GUEST_MEMORY:-2048}" \
	-nodefaults -display none -nic none -no-reboot -serial "file:$job/console" \
	-kernel "$dir/vmlinuz" -initrd "$dir/initrd" -device virtio-rng-pci \
	-append "$console quiet panic=-1 mitigations=off cryptomgr.notests init_on_alloc=0" \
	"${shares[@]}" -virtfs "local,path=$job,mount_tag=job,security_model=none" </dev/null &
qemu=$!
trap 'kill $qemu 2>/dev/null || true' EXIT
tail --pid=$qemu -s 0.2 -n +1 -f "$job/output"

if [ ! -s "$job/status" ]; then
	echo "$0: the $series guest ended without an exit status. Its console:" >&2
	tail -n 30 "$job/console" >&2
	exit 125
fi
if grep -E 'BUG:|WARNING: CPU|Oops' "$job/console" >&2; then
	echo "$0: the $series kernel complained: see $job/console" >&2
	exit 125
fi
exit "$(cat "$job/status")"

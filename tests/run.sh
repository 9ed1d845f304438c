#!/bin/bash
# run.sh TIER...: runs those of unit, host, conformance, guests, guests-all, arm64 and soak, and ends with their totals.
# SHARD=I/N limits guests-all to one part. Each part has its own results, so they can run side by side.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

python=${PYTHON:-/usr/bin/python3}
pytest=("$python" -m pytest -q -c tests/pytest.ini --tb=short)
shard=${SHARD:-1/1}
results=build/results${SHARD:+-${SHARD/\//-of-}}
status=0
# A guest cannot store bytecode, and would take most of a minute to compile the tests.
unset PYTHONDONTWRITEBYTECODE

tier_unit() {
	local source name
	for source in tests/unit/test_*.c; do
		name=$(basename "$source" .c)
		CMOCKA_MESSAGE_OUTPUT=xml CMOCKA_XML_FILE="$results/$name.xml" "build/tests/unit/$name" &&
			continue
		status=1
		"build/tests/unit/$name"
	done
}

tier_host() {
	# The scenarios mostly wait, and each has a sandbox of its own.
	"${pytest[@]}" tests/e2e -n 4 --dist loadfile --junitxml="$results/host.xml" || status=1
}

tier_conformance() {
	"${pytest[@]}" tests/conformance --short -n 6 --junitxml="$results/conformance.xml" || status=1
}

# guest_files INIT PYTEST_OPTION...: names the files that have a scenario for such a guest.
guest_files() {
	EBBTIDE_TEST_GUEST=1 EBBTIDE_TEST_INIT=$1 "${pytest[@]}" tests/e2e --collect-only "${@:2}" |
		sed -n 's|^\(e2e/[^:]*\)::.*|tests/\1|p' | uniq
}

# guest_run NAME KERNEL INIT PYTEST_OPTION...: prints its log, and leaves its results in $results.
# To load every file and plugin would take an emulated guest longer than several scenarios.
guest_run() {
	local name=$1 kernel=$2 init=$3 code=0 listed files
	shift 3
	echo "-- $name"
	if ! listed=$(guest_files "$init" "$@"); then
		echo 'Its scenarios cannot be collected.'
		return 1
	fi
	mapfile -t files <<<"$listed"
	GUEST_NAME=$name GUEST_INIT=$init vmtest/boot.sh "$kernel" env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
		"${pytest[@]}" "${files[@]}" "$@" --junitxml=/run/job/results.xml 2>&1 || code=$?
	cp "${GUEST_BUILD:-build}/vm/$kernel/$name/results.xml" "$results/$name.xml" && return $code
}

# This runs on the CPU time that the earlier tiers leave.
guests_prepare() {
	nice make --no-print-directory arm64-programs &&
		nice vmtest/boot.sh 6.1 &&
		nice vmtest/boot.sh 6.12 &&
		GUEST_ARCH=arm64 nice vmtest/boot.sh 6.1
}

guests_run_arm64() {
	local kernel code=0 build=build/arm64
	[ "$(uname -m)" != aarch64 ] || build=build
	for kernel in ${ARM64_KERNELS:-6.1}; do
		GUEST_ARCH=arm64 GUEST_BUILD=$build guest_run "arm64-$kernel" "$kernel" plain --scenarios=arch || code=1
	done
	return $code
}

# The shorter guests share a core. 6.12 gets a sixteenth of the core that the sample does not have.
guests_run_short_ones() {
	local code=0
	guest_run systemd 6.1 systemd || code=1
	guests_run_arm64 || code=1
	guest_run linux-6.12 6.12 plain --scenarios=core --shard=2/16 -m 'not never_sampled' && return $code
}

# The guests run side by side, as an emulated one uses only one core.
tier_guests() {
	local name
	local -A pids
	wait "$preparer" || status=1
	cat "$results/prepare.log"
	guest_run linux-6.1 6.1 plain --scenarios=sample >"$results/linux-6.1.log" &
	pids[linux-6.1]=$!
	guests_run_short_ones >"$results/others.log" &
	pids[others]=$!
	for name in linux-6.1 others; do
		wait "${pids[$name]}" || status=1
		cat "$results/$name.log"
	done
}

tier_guests_all() {
	local part=${shard/\//-of-}
	GUEST_TIMEOUT=14400 guest_run "all-$part" 6.1 plain --shard="$shard" || status=1
	GUEST_TIMEOUT=14400 guest_run "core-$part" 6.12 plain --scenarios=core --shard="$shard" || status=1
}

# The guest runs beside this machine's part, as it uses only one core. It takes longer, so it goes first.
tier_soak() {
	local faults=(tests/e2e/test_faults_*.py) report=(-v -rP --durations=10) guest
	GUEST_NAME=soak GUEST_TIMEOUT=14400 nice -n -10 vmtest/boot.sh 6.1 \
		env EBBTIDE_SOAK=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
		"${pytest[@]}" "${report[@]}" "${faults[@]}" --scenarios=core --junitxml=/run/job/results.xml \
		>"$results/soak-6.1.log" 2>&1 &
	guest=$!
	EBBTIDE_SOAK=1 "${pytest[@]}" "${report[@]}" "${faults[@]}" -n 2 --dist loadfile \
		--junitxml="$results/soak.xml" || status=1
	wait $guest || status=1
	cat "$results/soak-6.1.log"
	cp build/vm/6.1/soak/results.xml "$results/soak-6.1.xml" || status=1
}

rm -rf "$results"
mkdir -p "$results"
if [[ " $* " = *' guests '* ]]; then
	guests_prepare >"$results/prepare.log" 2>&1 &
	preparer=$!
fi
for tier in "$@"; do
	echo "== $tier"
	began=$SECONDS
	case $tier in
	unit) tier_unit ;;
	host) tier_host ;;
	conformance) tier_conformance ;;
	guests) tier_guests ;;
	guests-all) tier_guests_all ;;
	soak) tier_soak ;;
	arm64) guests_run_arm64 || status=1 ;;
	*) status=2 ;;
	esac
	echo "== $tier took $((SECONDS - began)) s"
done
"$python" tests/totals.py $status "$results"/*.xml

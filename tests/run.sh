#!/bin/bash
# run.sh TIER...: runs those of unit, host and guests, and ends with the totals of them all.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

python=${PYTHON:-/usr/bin/python3}
pytest=("$python" -m pytest -q -c tests/pytest.ini --tb=short tests/e2e)
kernels=(6.1 6.12)
results=build/results
status=0

tier_unit() {
	local source name
	for source in tests/unit/test_*.c; do
		name=$(basename "$source" .c)
		CMOCKA_MESSAGE_OUTPUT=xml CMOCKA_XML_FILE=$results/$name.xml "build/tests/unit/$name" &&
			continue
		status=1
		"build/tests/unit/$name"
	done
}

tier_host() {
	# The scenarios mostly wait, and each has a sandbox of its own.
	"${pytest[@]}" -n 3 --dist loadfile  --junitxml=$results/host.xml || status=1
}

# Side by side: each guest keeps one core busy.
tier_guests() {
	local kernel
	local -A pids
	for kernel in "${kernels[@]}"; do
		vmtest/boot.sh "$kernel" "${pytest[@]}" --junitxml=/run/job/results.xml \
			>"$results/$kernel.log" 2>&1 &
		pids[$kernel]=$!
	done
	for kernel in "${kernels[@]}"; do
		wait "${pids[$kernel]}" || status=1
		echo "-- Linux $kernel"
		cat "$results/$kernel.log"
		cp "build/vm/$kernel/job/results.xml" "$results/$kernel.xml" || status=1
	done
}

rm -rf $results
mkdir -p $results
for tier in "$@"; do
	echo "== $tier"
	case $tier in
	unit) tier_unit ;;
	host) tier_host ;;
	guests) tier_guests ;;
	*) status=2 ;;
	esac
done
"$python" tests/totals.py $status $results/*.xml

"""totals.py STATUS JUNIT_FILE...: prints the closing line of a test run, and exits with its verdict."""
import sys
from xml.etree import ElementTree

passed = failed = skipped = 0
for path in sys.argv[2:]:
    for case in ElementTree.parse(path).iter("testcase"):
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            failed += 1
        elif "skipped" in tags:
            skipped += 1
        else:
            passed += 1

# A tier that crashed has left no record of its own.
failed = failed or int(sys.argv[1] != "0")
print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
sys.exit(failed > 0)

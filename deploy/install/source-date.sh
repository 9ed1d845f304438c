#!/bin/sh
# Prints the time that installed files are dated by: as given, of the last commit, or of the Makefile.
echo "${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)}"

# shellcheck shell=bash
# Descriptor 200 takes notes for the verdict. 201 is standard error that is not the
# compiler's, and 202 is the cell's own standard error, to compare with.

# Runs a command that is no compiler, so that what it prints is not read as a crash.
__firstbad_exempt() {
    if [[ /dev/fd/2 -ef /dev/fd/202 ]]; then
        { command "$@"; } 2>&201
    else
        command "$@"
    fi
}

__firstbad_note() {
    { printf '%.300s\n' "$*" >&200; } 2>/dev/null
}

# shellcheck shell=bash
# Runs ahead of a cell's commands, in the same shell.
set -o pipefail

__firstbad_checker() {
    __firstbad_exempt "$@" && return
    set -- "$?" "$1"
    __firstbad_note checker "$@"
    return "$1"
}

# Stands between two members of a pipeline. It dies of SIGPIPE only if the reader stops early.
__firstbad_relay() {
    command cat 2>/dev/null
}

# Stands between two members of a pipeline, and goes on reading after the reader has stopped. It
# takes a writer to have no end after 16,384 more reads.
__firstbad_drain() {
    command cat 2>/dev/null && return
    command dd bs=8k count=16384 of=/dev/null 2>/dev/null
    ! read -rN1
}

# Follows each line, with its status and those of its last pipeline.
#
# A reader that has seen enough, such as `grep -q`, ends its writer with SIGPIPE, which LLVM turns
# into status 74. That is no failure, but a compiler can also exit so by itself. When a writer has
# such a status, the cell is therefore run again with a relay in each pipe, which tells the two apart.
__firstbad_end() {
    __firstbad_ended=1
    local status=$1 members=() is_excused=''
    shift
    ((status == 0)) && return
    while (($# > 1)); do
        members+=("$1")
        if [[ $__firstbad_watches_pipes ]]; then
            if (($2 != 0 && ($1 == 0 || $1 == 141 || $1 == 74))); then
                members[-1]=0 is_excused=1
            fi
            shift
        elif (($1 == 141 || $1 == 74)); then
            __firstbad_note pipe suspected
        fi
        shift
    done
    members+=("$@")
    if [[ $is_excused && ${members[*]} != *[1-9]* ]]; then
        [[ $__firstbad_chained == no ]] && return
        __firstbad_note pipe suspected
        __firstbad_give_up 'a command lost its pipe before &&; put what follows on a RUN line of its own'
    fi
    [[ $__firstbad_watches_pipes ]] && ((${#members[@]} > 1)) && __firstbad_note pipe watched
    __firstbad_note failed "$status" "${members[@]}"
    exit "$status"
}

# Ends a command of several lines at the first that fails, as `set -e` would.
__firstbad_stop() {
    __firstbad_note repeated step
    [[ $BASH_COMMAND == eval\ * ]] || __firstbad_end "$@"
}

__firstbad_begin() {
    __firstbad_ended='' __firstbad_chained=$1 __firstbad_watches_pipes=$2
}

__firstbad_confirm() {
    [[ $__firstbad_ended ]] || __firstbad_give_up "bash cannot read the command: $1"
}

__firstbad_give_up() {
    __firstbad_note unjudged "$1"
    exit 2
}

# shellcheck shell=bash
# Runs ahead of a cell's commands, in the same shell.
set -o pipefail

__firstbad_checker() {
    __firstbad_exempt "$@" && return
    set -- "$?" "$1"
    __firstbad_note checker "$@"
    return "$1"
}

# Follows each line, with its status and those of its last pipeline.
__firstbad_end() {
    __firstbad_ended=1
    local status=$1 member
    shift
    ((status == 0)) && return
    # A reader that has seen enough, such as `grep -q`, ends its writer. That is no failure.
    if [[ $__firstbad_chained == no && ${*: -1} == 0 ]] && ((status == 141 || status == 74)); then
        for member; do
            ((member == 0 || member == 141 || member == 74)) || break
        done
        ((member == 0)) && return
    fi
    __firstbad_note failed "$status" "$@"
    exit "$status"
}

__firstbad_begin() {
    __firstbad_ended='' __firstbad_chained=$1
}

__firstbad_confirm() {
    [[ $__firstbad_ended ]] || __firstbad_give_up "bash cannot read the command: $1"
}

__firstbad_give_up() {
    __firstbad_note unjudged "$1"
    exit 2
}

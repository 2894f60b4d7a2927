# Prepares a run of cvise. The reducer's command uses `std`.
# shellcheck disable=SC2034

# Unless it is told the standard, it parses the file under each one, again and again.
[[ $COMMANDS =~ -std=(c|gnu)(\+\+(98|11|14|17|20)) ]] && std=--clang-delta-std=c${BASH_REMATCH[2]}
# This loads images/cvise.py, which makes it quicker.
export PYTHONPATH=$PWD

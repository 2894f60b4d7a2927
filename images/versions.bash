# Succeeds if the first version is older than the second.
is_before() { ! printf '%s\n' "$2" "$1" | sort --check=quiet --version-sort; }

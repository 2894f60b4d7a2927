# Names the Go that bootstraps a commit. From 1.20, the name of a file says how new it has to be.
least=$(find src/cmd/dist -name 'notgo1*.go' | sed -n 's/.*notgo1\([0-9]*\)\.go/\1/p')
echo "BOOTSTRAP go-nocgo=1.$((${least:-0} > 17 ? least : 17))"

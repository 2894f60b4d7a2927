# From 1.20, the standard library comes uncompiled, and every cell would compile the runtime.
export GOROOT=$PREFIX/go CGO_ENABLED=0 GODEBUG=installgoroot=all
compgen -G 'go/pkg/linux_*/fmt.a' > /dev/null || go/bin/go list -deps fmt | xargs go/bin/go install

cd go/pkg/tool/linux_* || exit
mkdir real
mv compile real
cat > compile <<'SCRIPT'
# !script go/compile.sh
SCRIPT
chmod +x compile

# The packages have no plugin with which GNU ld could do the work of -flto, so lld links such code.
case " $* " in
*" -cc1"* | *" -"[cSE]" "* | *" -fuse-ld="*) ;;
*" -flto"*) set -- "$@" -fuse-ld=lld ;;
esac
exec "$PREFIX/bin/clang" "$@"

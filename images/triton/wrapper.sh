exec "$PREFIX/bin/python3" - "$@" <<'PYTHON'
# !script triton/translate.py
PYTHON

#!/bin/sh
# Starts the program of this name that hackbuild installed. The toolchain folder may be moved or copied.
self=$0
[ -L "$self" ] && self=$(readlink -f "$self")
case $self in */*) ;; *) self=./$self ;; esac
CDPATH= cd -P -- "${self%/*}/.." || exit
prefix=$PWD
cd -- "$OLDPWD" || exit

export SAIL_DIR="$prefix/share/sail" SAIL_PLUGIN_DIR="$prefix/plugins"
export PATH="$PATH:$prefix/bin:${prefix%/*}/z3/bin"
set -- "$prefix/libexec/${self##*/}" "$@"
[ -e "$prefix/libexec/ld.so" ] && set -- "$prefix/libexec/ld.so" --library-path "$prefix/libexec" "$@"
exec "$@"

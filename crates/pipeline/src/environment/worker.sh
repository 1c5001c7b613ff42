#!/bin/sh
# Runs one action on a worker: `worker.sh sail|z3|cc|run ARGUMENT...`, in the folder of its inputs.
# It runs nothing unless the worker's C toolchain has the checksums of the client's, wherever either is installed.
tools=${PWD%/*}/tools
mode=$1
shift
export PATH=/usr/local/bin:/usr/bin:/bin

refuse() {
    echo "hackbuild-worker: $1" >&2
    exit 125
}

if [ "$mode" = sail ] || [ "$mode" = z3 ]; then
    export PATH="$tools/z3/bin:$PATH" SAIL_DIR="$tools/sail/share/sail" SAIL_PLUGIN_DIR="$tools/sail/plugins"
    # Sail could report a z3 that does not start as an error in the model.
    "$tools/z3/bin/z3" --version >/dev/null 2>&1 || refuse "the client's z3 does not start on the worker"
    if [ "$mode" = z3 ]; then
        exec "$tools/z3/bin/z3" "$@"
    fi
    # Sail rewrites its hint, and an input may be a link into the worker's store.
    for hint in ../hints/*; do
        if [ -f "$hint" ]; then cat "$hint" >"${hint##*/}"; fi
    done
    set -- "$tools/sail/libexec/sail" "$@"
    if [ -e "$tools/sail/libexec/ld.so" ]; then
        set -- "$tools/sail/libexec/ld.so" --library-path "$tools/sail/libexec" "$@"
    fi
    exec "$@"
fi

compiler=
for name in cc gcc clang; do
    path=$(command -v "$name") || continue
    sum=$(sha256sum <"$path")
    if grep -qx "${sum%% *} cc" "$tools/checksums"; then
        compiler=$path
        break
    fi
done
[ "$compiler" ] || refuse "the worker's C toolchain is not the client's: the compiler differs"
read -r options <"$tools/options"

ask() {
    eval "\"\$compiler\" $options \"\$@\""
}

# Sets `path` to the file that the worker's compiler uses in the role $1. `NAME#2` is the second header of that name.
locate() {
    case $1 in
    cc | driver) path=$compiler ;;
    lto-plugin) path=$(ask -print-file-name=liblto_plugin.so) ;;
    link/*) path=$(ask "-print-file-name=${1#link/}") ;;
    include/*)
        name=${1#include/} nth=1
        case $name in *'#'*) nth=${name##*#} name=${name%#*} ;; esac
        for folder in $folders; do
            path=$folder/$name
            if [ -f "$path" ] && [ $((nth -= 1)) = 0 ]; then return; fi
        done
        path=/missing/$name
        ;;
    *) path=$(command -v "$(ask "-print-prog-name=$1")") || path=/missing/$1 ;;
    esac
}

folders=
if [ "$mode" = cc ]; then
    folders=$(ask -E -v -xc /dev/null 2>&1 | sed -n '/^#include <\.\.\.>/,/^End/s/^ //p')
fi
differing=$(
    while read -r sum role; do
        locate "$role"
        echo "$sum  $path"
    done <"$tools/checksums" | sha256sum --check --strict --quiet 2>/dev/null
) || refuse "the worker's C toolchain is not the client's: ${differing%%:*} differs"

if [ "$mode" = cc ]; then
    eval "exec \"\$compiler\" $options \"\$@\""
fi
unset PATH
exec ./program "$@"

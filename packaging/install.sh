#!/usr/bin/env bash
# install.sh PREFIX: copies what Bazel built into a tree that works wherever it is moved.
set -euo pipefail

runfiles=${TEST_SRCDIR:-$0.runfiles}
built=$runfiles/weft
patchelf=$runfiles/tools/bin/patchelf
toolchain=$(dirname "$(dirname "$(readlink -f "$patchelf")")")

mkdir -p -- "$1"
# The tree is put together beside its place, so that each file arrives whole, by a rename.
stage=$(mktemp -d -- "$1/.weft-install.XXXXXX")
trap 'rm -rf -- "$stage"' EXIT
mkdir -p "$stage"/{bin,include,lib/{pkgconfig,weft}}

# add_binary FILE FOLDER SEARCH_PATH: FILE looks for its libraries in SEARCH_PATH alone.
add_binary() {
  local copy=$stage/$2/${1##*/}
  install -m 755 "$1" "$copy"
  "$patchelf" --force-rpath --set-rpath "$3" "$copy"
}

# Prints the toolchain's libraries that the given files load.
toolchain_libraries() {
  local library
  ldd "$@" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | sort -u | while IFS= read -r library; do
    [[ $(readlink -f "$library") != "$toolchain"/* ]] || echo "$toolchain/lib/${library##*/}"
  done | sort -u
}

programs=("$built"/tools/*)
libraries=("$built"/packaging/libweft*.so)
for file in "${programs[@]}"; do add_binary "$file" bin '$ORIGIN/../lib/weft'; done
for file in "${libraries[@]}"; do add_binary "$file" lib '$ORIGIN:$ORIGIN/weft'; done
ln -s bef_executor "$stage/bin/bef_executor_lite"

# These have a folder of their own, so that an install in /usr/local does not hide the system's.
toolchain_libraries "${programs[@]}" "${libraries[@]}" | while IFS= read -r file; do
  add_binary "$file" lib/weft '$ORIGIN'
done
# An older g++ finds this before its own libstdc++, which lacks symbols that weft needs.
ln -s libstdc++.so.6 "$stage/lib/weft/libstdc++.so"

cp -rL --no-preserve=mode "$built/include/weft" "$stage/include"
install -m 644 "$built"/packaging/*.pc "$stage/lib/pkgconfig"

(cd -- "$stage" && find . ! -type d -print0) | while IFS= read -rd '' file; do
  mkdir -p -- "$1/${file%/*}"
  mv -fT -- "$stage/$file" "$1/$file"
done
echo "Installed weft in $1"
